// Package console is the web console's page, and the shapes in which that is told of an engine. Package
// server has its routes. It is a stage of the engine, not part of the supported API.
//
// The page is plain ES modules, which are served as they are written. api.d.ts has the shapes once
// more, for TypeScript to check the page by.
package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed page
var files embed.FS

// contentTypes does not depend on the machine's table of them, as package mime does.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// ServePage serves the page at /, and its files below /console/.
func ServePage(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/console"), "/")
	content, err := files.ReadFile("page/" + cmp.Or(name, "index.html"))
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "the console's page takes only GET", http.StatusMethodNotAllowed)
	case err != nil:
		http.NotFound(w, r)
	case r.URL.Path == "/console/", name == "index.html": // its links are relative to /
		w.Header().Set("Location", "../")
		w.WriteHeader(http.StatusFound)
	default:
		// A browser asks each time, so that it never mixes the files of two versions.
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
		w.Header().Set("Content-Type", contentTypes[cmp.Or(path.Ext(name), ".html")])
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}
