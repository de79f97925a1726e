package python

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/source"
)

// infoName matches the folder of a distribution's metadata, with its name and version.
var infoName = regexp.MustCompile(`^([^-]+)-([^-]+?)(?:-py[\d.]+)?\.(?:dist|egg)-info$`)

// distribution is what pip installs: a name and a version for one or more top-level packages.
type distribution struct{ name, version string }

// distributions returns those in a folder of installed packages, by the names that they are imported under.
func distributions(site string) map[string]distribution {
	found := map[string]distribution{}
	entries, _ := os.ReadDir(site) // Without it, libraries have no version.
	for _, entry := range entries {
		match := infoName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		info := filepath.Join(site, entry.Name())
		listed := append(source.Lines(filepath.Join(info, "top_level.txt")), source.Lines(filepath.Join(info, "RECORD"))...)
		for _, line := range append(listed, strings.ToLower(match[1])) {
			file, _, _ := strings.Cut(line, ",")
			found[topPackage(strings.TrimSpace(file))] = distribution{match[1], match[2]}
		}
	}
	return found
}

// topPackage returns the first part of a module's name, given its file below a folder of packages.
func topPackage(file string) string {
	top, _, _ := strings.Cut(file, "/")
	return strings.TrimSuffix(top, ".py")
}
