// Package version tells which streamsql a program has, from what the Go command has recorded in it.
package version

import (
	"runtime/debug"
	"sync"
)

const module = "github.com/streamsql/streamsql"

// Current returns this module's version in the running program, and its commit if that is known.
var Current = sync.OnceValues(func() (version, commit string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "", ""
	}
	return Of(info)
})

// Of is Current for any program. The version is a tag, or else made of the commit's time and hash.
func Of(info *debug.BuildInfo) (version, commit string) {
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return dependency.Version, "" // the commit is that of the embedding program
		}
	}
	return info.Main.Version, Setting(info, "vcs.revision")
}

// Setting returns one of a build's settings, or "".
func Setting(info *debug.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}
