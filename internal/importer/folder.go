package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/importer/tree"
)

// Limits on the files that one source brings with it.
const (
	// maxAttached is the size of the largest body, data set or request.
	maxAttached = 1 << 20
	// maxParts and maxPartBytes bound the parts of a description or a collection in all. Each that is fetched
	// costs the app a request, so there may be fewer of those.
	maxParts, maxFetchedParts = 20_000, 100
	maxPartBytes              = 128 << 20
)

// folder reads the files beside and below a source. A source may come from anyone, so it reaches nothing outside its
// own folder, not even through a link, and no hidden file. A source that is a URL reaches no file at all, and an upload nothing.
type folder struct {
	*importing
	ctx context.Context
	// source is the name of the file or the URL.
	source       string
	parts, bytes int
}

var (
	errOutside = errors.New("it is hidden, or lies outside the source's folder")
	errUpload  = errors.New("an uploaded file cannot refer to another; use `gaprof init` beside the files")
)

func isLocal(name string) bool {
	return fs.ValidPath(name) && !strings.Contains(name, `\`) && (name == "." || !strings.Contains("/"+name, "/."))
}

// within calls use with the source's folder, if a name with slashes may be read in it.
func (f *folder) within(name string, use func(fs.FS) error) error {
	if f.Uploads != nil {
		return errUpload
	}
	if IsURL(f.source) || !isLocal(name) {
		return errOutside
	}
	if err := f.ctx.Err(); err != nil {
		return err
	}
	root, err := os.OpenRoot(filepath.Dir(f.path(f.source)))
	if err == nil {
		defer root.Close()
		err = use(root.FS())
	}
	if at := new(fs.PathError); errors.As(err, &at) {
		return at.Err // the caller names the file
	}
	return err
}

func (f *folder) read(name string, limit int64) (data []byte, err error) {
	err = f.within(name, func(files fs.FS) error {
		info, err := fs.Stat(files, name)
		switch {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fs.ErrNotExist
		case info.Size() > limit:
			return tooLarge(limit)
		}
		data, err = fs.ReadFile(files, name)
		return err
	})
	return data, err
}

type tooLarge int64

func (limit tooLarge) Error() string { return fmt.Sprintf("larger than the limit of %d MB", limit>>20) }

func toUTF8(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// attached reads a body or a data set, named relative to the source or else to the working directory.
func (f *folder) attached(name string) ([]byte, error) {
	shown := shorten(f.vars.Show(name), 60)
	// On failure these are empty, and name no file.
	absolute, _ := filepath.Abs(f.path(name))
	base, _ := filepath.Abs(filepath.Dir(f.path(f.source)))
	fromDir, _ := filepath.Rel(base, absolute)
	for _, candidate := range []string{filepath.Clean(name), fromDir} {
		data, err := f.read(filepath.ToSlash(candidate), maxAttached)
		if err == nil {
			return toUTF8(data)
		}
		if errors.Is(err, errUpload) {
			return nil, fmt.Errorf("cannot read %s: %w", shown, err)
		}
		if errors.As(err, new(tooLarge)) {
			return nil, fmt.Errorf("%s is %w", shown, err)
		}
	}
	return nil, fmt.Errorf("cannot read %s; put it in the source's folder, or below it", shown)
}

// list returns the entries of a folder that are not hidden.
func (f *folder) list(name string) (entries []fs.DirEntry, err error) {
	err = f.within(name, func(files fs.FS) error {
		entries, err = fs.ReadDir(files, name)
		return err
	})
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !isLocal(e.Name()) }), err
}

// part reads a file that is a part of the source.
func (f *folder) part(name string) ([]byte, error) {
	read, most := f.read, maxParts
	if IsURL(f.source) && f.Uploads == nil {
		read, most = f.fetch, maxFetchedParts
	}
	f.parts++
	if f.parts > most || f.bytes > maxPartBytes {
		return nil, fmt.Errorf("past the limit of %d files, or %d MB, for one source", most, maxPartBytes>>20)
	}
	data, err := read(name, maxText)
	if err != nil {
		return nil, err
	}
	f.bytes += len(data)
	return toUTF8(data)
}

var documentExtensions = draft.NewVocabulary(".json .yaml .yml")

// fetch reads a part of a source that the target serves. It asks only for documents, since any other path may be a command.
func (f *folder) fetch(name string, limit int64) ([]byte, error) {
	base, err := url.Parse(f.source)
	switch {
	case err != nil || !isLocal(name):
		return nil, errOutside
	case !documentExtensions[strings.ToLower(path.Ext(name))]:
		return nil, errors.New("only a .json, .yaml or .yml file is fetched")
	}
	data, err := f.Fetch(f.ctx, base.ResolveReference(&url.URL{Path: name}).String())
	if err == nil && int64(len(data)) > limit {
		err = tooLarge(limit)
	}
	return data, err
}

// document reads a part that is JSON or YAML.
func (f *folder) document(name string) (*tree.Node, error) {
	data, err := f.part(name)
	if err != nil {
		return nil, err
	}
	if doc, err := tree.JSON(data); err == nil {
		return doc, nil
	}
	return tree.YAML(data)
}
