//go:build integration && linux

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// TestIntegrationConsole runs the tests that drive the binary's console in Chromium.
func TestIntegrationConsole(t *testing.T) {
	binary := buildBinary(t)
	files := must(filepath.Glob(filepath.Join(clientsFolder, "console", "*.test.js")))
	if len(files) == 0 {
		t.Fatal("there are no tests")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".test.js"), func(t *testing.T) {
			cmd := clientCommand(t, "node", "--test-reporter=spec", must(filepath.Abs(file)))
			cmd.Env = append(cmd.Env, "STREAMSQL="+binary, "CHROMIUM="+os.Getenv("CHROMIUM"), "NODE_PATH="+filepath.Join(clientsHome(t), "node_modules"))
			// If it hangs, its servers go with it.
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
}
