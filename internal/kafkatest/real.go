//go:build linux

package kafkatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// BrokersVariable is the environment variable that names brokers for Real to use.
const BrokersVariable = "STREAMSQL_TEST_BROKERS"

var shared struct {
	sync.Mutex
	broker *Broker
}

// Real returns Apache Kafka: the brokers in BrokersVariable, or else one that the first call
// starts and that ends with the process. Tests share it, and so take their topics from Topic and
// their groups from Name.
func Real(t T) Cluster {
	t.Helper()
	if brokers := os.Getenv(BrokersVariable); brokers != "" {
		return Cluster{brokers}
	}
	shared.Lock()
	defer shared.Unlock()
	if shared.broker == nil {
		b := newBroker(t, Config{})
		b.Start(t)
		shared.broker = b
	}
	return shared.broker.Cluster
}

// Own starts Apache Kafka for one test, which may stop it, and which it ends with.
func Own(t T, config Config) *Broker {
	t.Helper()
	if os.Getenv(BrokersVariable) != "" {
		t.Logf("this test restarts or configures its broker, so it starts one in spite of %s", BrokersVariable)
	}
	b := newBroker(t, config)
	t.Cleanup(func() {
		b.Kill()
		if t.Failed() {
			t.Logf("the broker's log ends:\n%s", b.logTail())
		}
		_ = b.keep.Close()
		_ = b.janitor.Wait()
	})
	b.Start(t)
	return b
}

// Config is how a broker differs from the usual.
type Config struct {
	// Settings are lines of server.properties.
	Settings []string
	// Listeners has the security protocols of further listeners, by their names.
	Listeners map[string]string
	// Misadvertised has, by a listener's name, an address to give clients in place of its own.
	Misadvertised map[string]string
	// Format has further arguments for kafka-storage, such as --add-scram.
	Format []string
	// Production gives the JVM the heap, collector and compiler that Kafka's own script does.
	Production bool
}

// Broker is one node of Apache Kafka, which is its own controller and listens on loopback.
type Broker struct {
	Cluster
	// Addresses has those of Config.Listeners.
	Addresses map[string]string

	folder string
	flags  []string
	// The janitor removes the folder once keep is closed, as it is when this process dies.
	janitor *exec.Cmd
	keep    io.Closer

	process *os.Process
	exited  chan struct{}
}

// oneNode lets a single broker work, and makes it tidy up soon. All that bears on durability or
// latency has its default.
const oneNode = `
node.id=1
process.roles=broker,controller
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
log.cleaner.backoff.ms=500
log.initial.task.delay.ms=500
log.retention.check.interval.ms=500
`

func newBroker(t T, config Config) *Broker {
	t.Helper()
	b := &Broker{Cluster: Cluster{FreeAddress(t)}, Addresses: map[string]string{}, flags: quickStart}
	if config.Production {
		b.flags = []string{"-Xms1g", "-Xmx1g", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"}
	}
	if err := b.makeFolder(); err != nil {
		t.Fatal(err)
	}
	controller := FreeAddress(t)
	listeners, advertised := "CONTROLLER://"+controller+",PLAINTEXT://"+b.Brokers, "PLAINTEXT://"+b.Brokers
	protocols := "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
	for name, protocol := range config.Listeners {
		b.Addresses[name] = FreeAddress(t)
		listeners += "," + name + "://" + b.Addresses[name]
		advertised += "," + name + "://" + cmp.Or(config.Misadvertised[name], b.Addresses[name])
		protocols += "," + name + ":" + protocol
	}
	settings := append([]string{
		oneNode, "log.dirs=" + filepath.Join(b.folder, "data"), "controller.quorum.voters=1@" + controller,
		"listeners=" + listeners, "advertised.listeners=" + advertised, "listener.security.protocol.map=" + protocols,
	}, config.Settings...)
	if err := os.WriteFile(b.properties(), []byte(strings.Join(settings, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	// Any 16 bytes in Base64 will do for the cluster's id, but a dash would start a flag.
	format := []string{"format", "--cluster-id", rand.Text()[:21] + "A", "--config", b.properties()}
	runJava(t, "", "kafka.tools.StorageTool", append(format, config.Format...)...)
	return b
}

func (b *Broker) makeFolder() (err error) {
	if b.folder, err = os.MkdirTemp("", "kafka"); err != nil {
		return err
	}
	b.janitor = exec.CommandContext(context.Background(), "sh", "-c", `read _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }`, b.folder)
	b.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // it has to survive Ctrl-C
	if b.keep, err = b.janitor.StdinPipe(); err != nil {
		return err
	}
	return b.janitor.Start()
}

func (b *Broker) properties() string { return filepath.Join(b.folder, "server.properties") }

func (b *Broker) log() string { return filepath.Join(b.folder, "log") }

func (b *Broker) logTail() []byte {
	text, _ := os.ReadFile(b.log()) // it only adorns a failure
	return text[max(0, len(text)-4000):]
}

// Start starts a broker that is down, on the same ports, and waits until all partitions have a leader.
func (b *Broker) Start(t T) {
	t.Helper()
	log, err := os.OpenFile(b.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := java(context.Background(), t, b.flags, "kafka.Kafka", b.properties())
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	b.process, b.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // the log says more
		close(exited)
	}()
	Eventually(t, "the broker", func(ctx context.Context) error {
		select {
		case <-exited:
			t.Fatalf("the broker has exited:\n%s", b.logTail())
		default:
		}
		return b.ready(ctx, t)
	})
}

func (b *Broker) ready(ctx context.Context, t T) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	client := b.newClient(t)
	defer client.Close()
	metadata, err := kadm.NewClient(client).Metadata(ctx)
	if err == nil && len(metadata.Brokers) == 0 {
		return errors.New("it is still fenced")
	}
	metadata.Topics.EachPartition(func(p kadm.PartitionDetail) { err = cmp.Or(err, p.Err) })
	return err
}

// Stop shuts the broker down cleanly.
func (b *Broker) Stop() { b.end(syscall.SIGTERM) }

// Kill is kill -9. The next Start has to wait for broker.session.timeout.ms, 9 seconds by default.
func (b *Broker) Kill() { b.end(syscall.SIGKILL) }

func (b *Broker) end(signal syscall.Signal) {
	if b.process != nil {
		_ = b.process.Signal(signal) // it may have ended already
		<-b.exited
	}
}

// Pid returns that of the broker's process while it runs.
func (b *Broker) Pid() int { return b.process.Pid }
