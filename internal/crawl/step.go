package crawl

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/words"
)

// step is one part of an address that tells which page it is: a segment of the path, or a parameter that does the same job.
type step struct {
	// key is the name of the parameter, and empty for a segment.
	key  string
	word string
	// suffix is an extension, such as .json.
	suffix string
	// isRecord is set for a parameter that names a record, and not a route. isFile is set for the name of a file.
	isRecord, isFile bool
}

var (
	scripts = draft.NewVocabulary(".php .asp .aspx .jsp .cgi .pl .cfm .do .action")
	// routers are the parameters by which one script serves many pages.
	routers = draft.NewVocabulary("route r controller module mod option view")
	// leadingRouters do so only at the start of a query, since they have other meanings too.
	leadingRouters = draft.NewVocabulary("page p section go c m a")
	// records are the parameters that name the one record that a page shows.
	records = draft.NewVocabulary("id uuid pk slug")
	// routeName matches a value that can name a route.
	routeName = regexp.MustCompile(`^[/_]?[A-Za-z][A-Za-z_./-]{0,60}$`)
)

// isScript reports whether a path is one that commonly serves many pages by its query.
func isScript(segments []string) bool {
	last := segments[len(segments)-1]
	return scripts[strings.ToLower(path.Ext(last))] || len(segments) == 1 && last == ""
}

// stepsOf splits an address into the steps that tell which page it is, and the other parameters.
func stepsOf(segments []string, query []harm.Parameter) (steps []step, options []harm.Parameter) {
	for i, segment := range segments {
		steps = append(steps, segmentStep(segment, i, len(segments)))
	}
	var routing, record []step
	for i, p := range query {
		isRepeated := slices.ContainsFunc(routing, func(s step) bool { return s.key == p.Name })
		switch {
		case namesRoute(p, isScript(segments), i == len(routing)) && !isRepeated:
			routing = append(routing, step{key: p.Name, word: p.Value})
		case record == nil && namesRecord(p, isScript(segments)):
			record = []step{{key: p.Name, word: p.Value, isRecord: true}}
		default:
			options = append(options, p)
		}
	}
	slices.SortFunc(routing, func(a, b step) int { return strings.Compare(a.key, b.key) })
	return slices.Concat(steps, routing, record), options
}

// segmentStep returns the step for the segment at an index of a path of some length.
func segmentStep(segment string, i, length int) step {
	const shallowestFile = 3 // nearer to the root, a dot more often parts the words of a route, as in /api/user.list
	word, suffix := importer.Stem(segment)
	format := strings.ToLower(strings.TrimPrefix(suffix, "."))
	isFormat := format == "" || format == "html" || format == "htm" || scripts["."+format] || isFileFormat(format)
	if !isFormat && i == length-1 && i >= shallowestFile {
		return step{word: segment, isFile: true}
	}
	return step{word: word, suffix: suffix}
}

// namesRoute reports whether a parameter picks which page is served. leads says that only such parameters come before it.
func namesRoute(p harm.Parameter, onScript, leads bool) bool {
	name := strings.Join(words.Split(p.Name), "")
	if name == "format" {
		return isFileFormat(strings.ToLower(p.Value))
	}
	isRouter := harm.IsAction(name) || onScript && (routers[name] || leads && leadingRouters[name])
	return isRouter && routeName.MatchString(p.Value)
}

// namesRecord reports whether a parameter picks the record of a page. Elsewhere than on a script, user_id only filters a list.
func namesRecord(p harm.Parameter, onScript bool) bool {
	isShortKey := len(p.Name) == 1 && importer.IsIdentifier(p.Value)
	isScriptKey := draft.IsID(p.Name) && !strings.HasSuffix(p.Name, "]") || p.Name == "title" || isShortKey
	return p.Value != "" && (records[strings.ToLower(p.Name)] || onScript && isScriptKey)
}
