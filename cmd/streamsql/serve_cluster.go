package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamsql/streamsql/connector"
	"github.com/streamsql/streamsql/internal/cluster"
	"github.com/streamsql/streamsql/internal/engine"
	"github.com/streamsql/streamsql/internal/kafkaclient"
	"github.com/streamsql/streamsql/sql"
	"github.com/streamsql/streamsql/storage"
)

// clusterFlags make a server one node of several.
type clusterFlags struct {
	name, brokers, advertise, keyFile string
	options                           []string
	tasks                             int
	timeout                           time.Duration
}

func (f *clusterFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.name, "cluster", "", "be a node of the cluster `NAME`, which the first node founds")
	flags.StringVar(&f.brokers, "cluster-brokers", "", "`ADDRESSES` of the Kafka brokers that hold the cluster")
	flags.StringArrayVar(&f.options, "cluster-option", nil, "`NAME=VALUE` or NAME=@FILE of the Kafka connector for TLS or SASL with those brokers; may be repeated")
	flags.StringVar(&f.advertise, "advertise", "", "`ADDRESS` at which the other nodes reach --listen; each is the default of the other")
	flags.StringVar(&f.keyFile, "cluster-key-file", "", "encrypt the cluster's catalog with the key in `FILE`, without which it takes no secrets")
	flags.IntVar(&f.tasks, "cluster-tasks", 0, fmt.Sprintf("into how many tasks a new cluster divides its work, for good (default %d)", cluster.DefaultTasks))
	flags.DurationVar(&f.timeout, "cluster-timeout", cluster.DefaultTimeout, "how long a node may be silent before its tasks go to others")
}

// secretFiles returns the files that statements must not read.
func (f *clusterFlags) secretFiles() []string {
	files := []string{f.keyFile}
	for _, option := range f.options {
		name, value, _ := strings.Cut(option, "=")
		if path, ok := strings.CutPrefix(value, "@"); ok || strings.HasSuffix(name, "tls_key") && !strings.Contains(value, "-----BEGIN") {
			files = append(files, path)
		}
	}
	return files
}

// check also settles the two addresses.
func (f *clusterFlags) check(flags *pflag.FlagSet, listen *string) (err error) {
	if f.name == "" {
		flags.Visit(func(flag *pflag.Flag) {
			if strings.HasPrefix(flag.Name, "cluster") || flag.Name == "advertise" {
				err = cmp.Or(err, fmt.Errorf("--%s needs a name in --cluster", flag.Name))
			}
		})
		return err
	}
	f.advertise = cmp.Or(f.advertise, *listen)
	host, port, err := net.SplitHostPort(f.advertise)
	if number, _ := strconv.ParseUint(port, 10, 16); err != nil || host == "" || net.ParseIP(host).IsUnspecified() || number == 0 {
		return fmt.Errorf("--advertise must be the host and port at which other nodes reach this one, such as 10.0.0.7:5433, not %q", f.advertise)
	}
	if !flags.Changed("listen") {
		*listen = f.advertise
	}
	switch {
	case !cluster.NameForm.MatchString(f.name):
		return fmt.Errorf("--cluster must be up to 64 ASCII letters, digits, underscores and hyphens, not %q", f.name)
	case f.brokers == "":
		return errors.New("--cluster needs --cluster-brokers")
	case flags.Changed("cluster-tasks") && (f.tasks < 1 || f.tasks > cluster.MaxTasks):
		return fmt.Errorf("--cluster-tasks must be from 1 to %d, not %d", cluster.MaxTasks, f.tasks)
	case f.timeout < time.Second:
		return fmt.Errorf("--cluster-timeout must be at least 1s, not %v", f.timeout)
	}
	return nil
}

// mistakesNodeFolder reports whether an empty database would be made in a node's folder, as when --cluster is forgotten.
func (f *engineFlags) mistakesNodeFolder() bool {
	if name := f.flags.Lookup("cluster"); f.data == "" || name != nil && name.Value.String() != "" {
		return false
	}
	_, err := os.Stat(filepath.Join(cluster.Folder(f.data), "LOCK"))
	return err == nil && !storage.IsFolder(os.DirFS(f.data))
}

// openNode is engine.Open for a node of a cluster.
func (s *service) openNode(ctx context.Context, config engine.Config) (*cluster.Node, error) {
	f := &s.flags.cluster
	c := cluster.Config{Name: f.name, Advertise: f.advertise, Tasks: f.tasks, Timeout: f.timeout, Engine: config, Log: s.log}
	brokers, err := f.readBrokers()
	if err != nil {
		return nil, err
	}
	c.NewClient = brokers.NewClient
	if f.keyFile != "" {
		if c.Key, err = readSecretFile(f.keyFile); err != nil {
			return nil, fmt.Errorf("--cluster-key-file: %w", err)
		}
		if len(c.Key) < cluster.MinKeyLength {
			return nil, fmt.Errorf("--cluster-key-file: %s must have at least %d characters, as from: openssl rand -hex 32", f.keyFile, cluster.MinKeyLength)
		}
	}
	s.log.Info("reading the cluster's catalog", "cluster", f.name, "brokers", f.brokers)
	node, err := cluster.Open(ctx, c)
	if err != nil {
		err = cmp.Or(ctx.Err(), err) // a signal is no failure of the brokers
	}
	return node, err
}

func (f *clusterFlags) readBrokers() (kafkaclient.Config, error) {
	values := map[string]string{"brokers": f.brokers}
	for _, option := range f.options {
		name, value, ok := strings.Cut(option, "=")
		if _, repeated := values[name]; !ok || repeated {
			return kafkaclient.Config{}, errors.New("each --cluster-option must be NAME=VALUE, with a name of its own")
		}
		if path, ok := strings.CutPrefix(value, "@"); ok {
			var err error
			if value, err = readSecretFile(path); err != nil {
				return kafkaclient.Config{}, fmt.Errorf("--cluster-option %s: %w", name, err)
			}
		}
		values[name] = value
	}
	options := connector.NewOptions(values)
	options.ReadFile = os.ReadFile
	brokers := kafkaclient.Read(options)
	if err := options.Check(); err != nil {
		return brokers, sql.AsError(err, sql.InvalidParameterValue).Prefixed("--cluster-brokers and --cluster-option: ")
	}
	return brokers, nil
}

func readSecretFile(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), err
}

// join has a node take its tasks, and then run its scripts. Those may need other nodes to reach it, so
// it listens by now, but lets no client in before.
func (s *service) join(ctx context.Context, door *door) error {
	if s.node == nil {
		return nil
	}
	if err := s.node.Join(); err != nil {
		return err
	}
	if err := s.initialize(ctx); err != nil {
		return err
	}
	if err := door.refusal(s.engine.NeedsPassword()); err != nil {
		return err
	}
	s.engine.Admit()
	s.log.Info("joining the cluster", "cluster", s.flags.cluster.name, "advertise", s.flags.cluster.advertise, "tasks", s.node.Tasks())
	return nil
}
