package main

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/streamsql/streamsql/internal/version"
	"github.com/streamsql/streamsql/storage"
)

// addVersion adds the command version, and the flag --version that says the same.
func addVersion(root *cobra.Command) {
	root.Version = describeBuild() // a template of our own would keep the linker from dropping unused methods
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version, and that of the data format",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "streamsql version", root.Version)
		},
	})
}

func describeBuild() string {
	var text strings.Builder
	number, commit := version.Current()
	fmt.Fprintln(&text, cmp.Or(number, "(devel)"))
	if commit != "" {
		fmt.Fprintf(&text, "commit:      %s\n", commit)
	}
	fmt.Fprintf(&text, "built with:  %s for %s/%s\n", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	fmt.Fprintf(&text, "data format: %d", storage.FormatVersion)
	return text.String()
}
