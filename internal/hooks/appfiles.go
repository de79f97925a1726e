package hooks

import (
	"net/url"
	"os"
	"path"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/agent/port"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// appFiles are the files that may be shown: those in the app's own folders in which the app has been seen to run code.
// A file of settings or data is never among them. It is safe for concurrent use.
type appFiles struct {
	// started is when the app was.
	started time.Time
	// folders has the app's own folders for each such file, as its methods spell it.
	folders sync.Map
}

func (s *appFiles) add(m *traces.Method, layout source.Layout) {
	if !m.Library && m.File != "" {
		s.folders.Store(m.File, layout.Own)
	}
}

// addProfile adds the files of a profile, which may be nil, of some processes.
func (s *appFiles) addProfile(profile *traces.Trace, of []target) {
	if profile == nil || len(of) == 0 {
		return
	}
	for _, node := range profile.Nodes {
		s.add(node.Method, of[0].layout)
	}
}

func (s *appFiles) lines(form url.Values) ([]byte, error) {
	name := form.Get("file")
	stored, _ := s.folders.Load(name)
	folders, _ := stored.([]string)
	for _, folder := range folders {
		// A Python package's files are spelt with the package's own folder.
		for _, file := range []string{path.Join(folder, name), path.Join(path.Dir(folder), name), path.Clean(name)} {
			if !source.IsWithin(file, folder) {
				continue
			}
			if _, err := os.Lstat(file); err == nil {
				return port.SourceLines(file, s.started, form)
			}
		}
	}
	return nil, port.ErrNotSource
}
