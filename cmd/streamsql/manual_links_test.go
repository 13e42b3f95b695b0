package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	codeSpan        = regexp.MustCompile("`[^`\n]*`")
	notInAnchors    = regexp.MustCompile(`[^\pL\pN _-]`)
)

// prose returns the page without its fenced blocks.
func (p page) prose() string { return fencedBlock.ReplaceAllString(p.text, "") }

// anchors returns the names that GitHub gives to the headings.
func (p page) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, heading := range markdownHeading.FindAllStringSubmatch(p.prose(), -1) {
		anchor := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// pageLink leads to a path from the root of the repository, and perhaps to a heading there.
type pageLink struct{ path, anchor string }

// links returns those that stay within the repository.
func (p page) links() (links []pageLink) {
	for _, link := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose(), ""), -1) {
		switch file, anchor, _ := strings.Cut(link[1], "#"); {
		case file == "":
			links = append(links, pageLink{p.path, anchor})
		case !strings.Contains(file, "://"):
			links = append(links, pageLink{path.Join(path.Dir(p.path), file), anchor})
		}
	}
	return links
}

func TestManualLinksResolve(t *testing.T) {
	pages, anchors := readPages(t, "*.md", "*/*.md", "testdata/*/*.md"), map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for _, link := range p.links() {
			if _, err := os.Stat(filepath.Join(repositoryRoot, link.path)); err != nil {
				t.Errorf("%s links to %s, which is not there", p.path, link.path)
			} else if link.anchor != "" && !slices.Contains(anchors[link.path], link.anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", p.path, link.anchor, link.path)
			}
		}
	}
}

func TestManualContentsListEveryPage(t *testing.T) {
	contents := readPages(t, "docs/README.md")[0]
	listed := contents.links()
	for _, p := range readPages(t, "docs/*.md") {
		if p != contents && !slices.Contains(listed, pageLink{path: p.path}) {
			t.Errorf("%s does not list %s", contents.path, p.path)
		}
	}
}
