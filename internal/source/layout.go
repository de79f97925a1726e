package source

import (
	"slices"
	"strings"
)

// Layout says where an app's code is, as a hook of `gaprof exec` has seen it from inside. The zero value knows nothing.
type Layout struct {
	// Own starts with the app's root. The other folders and files are the app's although they may be installed as packages.
	Own []string
	// Libraries are the runtime's own folders, and Hooks is the folder of gaprof's hooks.
	Libraries []string
	Hooks     string
}

// IsHook reports whether a file is one of gaprof's. Profiles leave its frames out.
func (l Layout) IsHook(file string) bool { return l.Hooks != "" && IsWithin(file, l.Hooks) }

// IsWithin reports whether a file is one of these paths, or below one.
func IsWithin(file string, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return file == path || strings.HasPrefix(file, path+"/") })
}
