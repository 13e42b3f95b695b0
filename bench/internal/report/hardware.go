package report

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
)

// Hardware is a sentence that names this machine. It has the processor's model and the memory
// only on Linux.
func Hardware() string {
	machine := fmt.Sprint(runtime.NumCPU(), " cores")
	if model := find("/proc/cpuinfo", `model name\s*: (.+)`); model != "" {
		machine += " of " + model
	}
	if kiB, err := strconv.Atoi(find("/proc/meminfo", `MemTotal:\s*(\d+)`)); err == nil {
		machine += fmt.Sprintf(", %d GiB of memory", kiB>>20)
	}
	return fmt.Sprintf("Measured on %s, %s/%s, %s.", machine, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// find returns the first group of a pattern's first match in a file, or nothing.
func find(path, pattern string) string {
	text, _ := os.ReadFile(path) // other systems do not have it
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
