//go:build linux

package kafkatest

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The classes behind Kafka's scripts, for Tool.
const (
	ConsoleProducer = "org.apache.kafka.tools.ConsoleProducer"
	ConsoleConsumer = "org.apache.kafka.tools.consumer.ConsoleConsumer"
	ConsumerGroups  = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
)

// quickStart suits a JVM that lives for seconds.
var quickStart = []string{"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}

// libraries returns the folder that "make kafka" fills.
func libraries(t T) string {
	t.Helper()
	home := os.Getenv("STREAMSQL_KAFKA_HOME")
	if home == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		home = filepath.Join(cache, "streamsql", "kafka")
	}
	if _, err := os.Stat(filepath.Join(home, "installed")); err != nil {
		t.Fatalf(`Kafka is not installed; run "make kafka": %v`, err)
	}
	return filepath.Join(home, "libs")
}

// java returns a command that does not outlive this process.
func java(ctx context.Context, t T, flags []string, class string, args ...string) *exec.Cmd {
	t.Helper()
	common := []string{
		"-XX:-UsePerfData", "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(libraries(t), "*"),
	}
	cmd := exec.CommandContext(ctx, "java", slices.Concat(common, flags, []string{class}, args)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// Tool runs one of Kafka's own tools against the cluster, and returns what it prints.
func (c Cluster) Tool(t T, stdin, class string, args ...string) string {
	t.Helper()
	return runJava(t, stdin, class, append([]string{"--bootstrap-server", c.Brokers}, args...)...)
}

func runJava(t T, stdin, class string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := java(ctx, t, quickStart, class, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s %q: %v\n%s%s", class, args, err, &stdout, &stderr)
	}
	return stdout.String()
}
