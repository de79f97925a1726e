package port

import (
	"net/url"
	"path"
	"runtime"
	"strings"
	"sync"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// maxCallers is enough of the app's frames to lead from its wrappers around a driver out to the loop that calls them.
const maxCallers = 16

// callSite is a frame, as package wire describes it.
type callSite struct {
	name, file          string
	library, version    string
	start, within, line int
	// isTraced says that the function's package is a selected one.
	isTraced bool
}

// frameNumbers has the frames that a reply has described.
type frameNumbers map[callSite]int64

func (numbers frameNumbers) appendAll(buf []byte, sites []callSite) []byte {
	buf = tracer.AppendNumber(buf, int64(len(sites)))
	for _, site := range sites {
		if number, ok := numbers[site]; ok {
			buf = tracer.AppendNumber(buf, number)
			continue
		}
		numbers[site] = int64(len(numbers))
		var flags int64
		if !site.isTraced {
			flags = wire.FlagLibrary
		}
		const looped = ""
		buf = tracer.AppendText(tracer.AppendText(tracer.AppendNumber(buf, numbers[site]), site.name), site.file)
		buf = tracer.AppendNumber(tracer.AppendNumber(tracer.AppendNumber(buf, int64(site.start)), int64(site.within)), flags)
		buf = tracer.AppendText(tracer.AppendText(tracer.AppendText(buf, site.library), site.version), looped)
		buf = tracer.AppendNumber(buf, int64(site.line))
	}
	return buf
}

// appendCallers appends the app's frames of a stack.
func (numbers frameNumbers) appendCallers(buf []byte, stack []uintptr) []byte {
	sites := make([]callSite, 0, maxCallers)
	for _, pc := range stack {
		if site := siteAt(pc); site.isTraced && len(sites) < maxCallers {
			sites = append(sites, site)
		}
	}
	return numbers.appendAll(buf, sites)
}

// knownSites has the callSite of each address that was asked for. The size of the program bounds it.
var knownSites sync.Map

func siteAt(pc uintptr) (site callSite) {
	if known, ok := knownSites.Load(pc); ok {
		return known.(callSite)
	}
	tracer.WalkStack([]uintptr{pc}, func(name, file string, line, start int) bool {
		site = describeSite(name, file)
		site.line, site.start = line, start
		return false
	})
	knownSites.Store(pc, site)
	return site
}

// describeSite spells the file as traces do, which never shows where the app was built.
func describeSite(name, file string) callSite {
	site := callSite{name: name, within: closureStart(name)}
	importPath := packageOf(name)
	dir := importPath
	if module, version := moduleOf(importPath); version != "" {
		site.library, site.version = module, version
		dir = module + "@" + version + importPath[len(module):]
	} else if module == "" && importPath != "main" {
		site.library, site.version = importPath, runtime.Version()
	}
	if labels, ok := selectedLabels()[path.Dir(file)]; ok {
		dir, site.isTraced = labels[0], true
	}
	site.file = path.Join(dir, path.Base(file))
	return site
}

// packageOf returns the import path in a function's name. Only the runtime's assembly has none.
func packageOf(name string) string {
	name, _, _ = strings.Cut(name, "[")
	folders := strings.LastIndexByte(name, '/') + 1
	last, _, ok := strings.Cut(name[folders:], ".")
	if !ok {
		return "runtime"
	}
	return name[:folders] + strings.ReplaceAll(last, "%2e", ".")
}

// closureStart returns the length of the name of the function around a closure, and 0 for any other function.
func closureStart(name string) int {
	for _, mark := range []string{".func", "-range"} {
		outer, rest, _ := strings.Cut(name, mark)
		if rest != "" && '0' <= rest[0] && rest[0] <= '9' {
			return len(outer)
		}
	}
	return 0
}

// moduleOf returns no module for the standard library, and no version for a module that is built from a directory.
func moduleOf(importPath string) (module, version string) {
	for module = importPath; module != "." && module != "/"; module = path.Dir(module) {
		if version, ok := moduleVersions()[module]; ok {
			return module, version
		}
	}
	return "", ""
}

var selectedLabels = sync.OnceValue(func() url.Values {
	labels, _ := url.ParseQuery(selectedDirs) // The build hook has encoded it.
	return labels
})

var moduleVersions = sync.OnceValue(func() map[string]string { return readVersions(tracer.BuildInfo()) })

func readVersions(buildInfo string) map[string]string {
	versions := map[string]string{}
	var module string
	for _, line := range strings.Split(buildInfo, "\n") {
		fields := strings.Split(line, "\t")
		switch {
		case len(fields) < 3:
		case fields[0] == "mod":
			versions[fields[1]] = ""
		case fields[0] == "dep":
			module = fields[1]
			fallthrough
		case fields[0] == "=>": // It replaces the module of the line before.
			versions[module] = strings.TrimPrefix(fields[2], "(devel)")
		}
	}
	return versions
}
