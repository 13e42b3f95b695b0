package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var legalName = regexp.MustCompile(`(?i)^((un)?licen[cs]es?|copying|copyright|notices?|patents)([-_][\w.-]+|\.(md|txt|rst|bsd|mit|apache))?$`)

// component is a module that is linked in, or Go itself.
type component struct {
	root string
	// folders has those of its packages, and all between them and the root. Any may have a licence of its own.
	folders map[string]bool
}

// notices returns the licences and notices of all that the platform's binary is made of.
func (p platform) notices() ([]byte, error) {
	components, err := p.components()
	if err != nil {
		return nil, err
	}
	text := []byte("streamsql includes the following software, each under its own terms.\n")
	for _, name := range slices.Sorted(maps.Keys(components)) {
		terms, err := components[name].terms()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		rule := strings.Repeat("=", 80)
		text = fmt.Appendf(text, "\n%s\n%s\n%s\n%s", rule, name, rule, terms)
	}
	return text, nil
}

// components returns them by their names and versions.
func (p platform) components() (map[string]component, error) {
	const format = "{{if .Standard}}Go\t{{.Root}}\t{{.Dir}}" +
		"{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	packages, err := p.goCommand("list", "-deps", "-f", format, command)
	if err != nil {
		return nil, err
	}
	components := map[string]component{}
	for line := range strings.SplitSeq(packages, "\n") {
		fields := strings.Split(line, "\t")
		name, root, folder := fields[0], fields[1], fields[2]
		if _, known := components[name]; !known {
			components[name] = component{root, map[string]bool{root: true}}
		}
		for ; len(folder) > len(root); folder = filepath.Dir(folder) {
			components[name].folders[folder] = true
		}
	}
	return components, nil
}

// terms returns the text of each legal file, under its name. A component without any cannot be shipped.
func (c component) terms() (text []byte, err error) {
	for _, folder := range slices.Sorted(maps.Keys(c.folders)) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.IsDir() || !legalName.MatchString(e.Name()) || filepath.Ext(e.Name()) == ".go" {
				continue
			}
			path := filepath.Join(folder, e.Name())
			data, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n--- %s ---\n\n%s\n", filepath.ToSlash(path[len(c.root)+1:]), bytes.TrimRight(data, "\r\n"))
		}
	}
	if text == nil {
		return nil, fmt.Errorf("no licence in %s", c.root)
	}
	return text, nil
}
