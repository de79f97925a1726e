package importer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// maxAttached is the size of the largest file that a source may name as a body or a data set.
const maxAttached = 1 << 20

// read imports one source.
func (im *importing) read(ctx context.Context, name string) error {
	file, err := im.open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := decode(interruptible{ctx, file})
	if err != nil {
		return err
	}
	source := &Source{File: withoutCredentials(name)}
	im.sources = append(im.sources, source)
	rec := &recording{importing: im, source: source}
	source.Format, err = readFormat(text, &draft.Sink{
		Request: rec.add, Skip: source.skip, Warn: source.warn, Credential: im.credential,
		Endpoint: func(e *draft.Endpoint) {
			source.imported()
			im.described = append(im.described, e)
		},
		ReadFile: func(attached string) ([]byte, error) { return im.readAttached(name, attached) },
		Vars:     im.vars, Links: im.links,
	})
	rec.flush()
	for _, variable := range im.vars.Names()[len(im.sourceOf):] {
		im.sourceOf[variable] = source
	}
	return err
}

// IsURL reports whether the name of a source is a URL. Any other is read as a file.
func IsURL(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// withoutCredentials returns the name of a source without the parts of a URL that may hold one.
func withoutCredentials(name string) string {
	if !IsURL(name) {
		return name
	}
	u, err := url.Parse(name)
	if err != nil {
		return "the source's URL"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}

func (im *importing) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(im.Dir, name)
}

func (im *importing) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if IsURL(name) {
		u, err := url.Parse(name)
		switch {
		case err != nil || u.Scheme != im.Target.Scheme || hostOf(u.Host) != hostOf(im.Target.Host):
			return nil, errors.New("only a URL on the target is fetched; download the file and name that instead")
		case im.Fetch == nil:
			return nil, errors.New("a URL cannot be read here; download the file and name that instead")
		}
		data, err := im.Fetch(ctx, name)
		return io.NopCloser(bytes.NewReader(data)), err
	}
	file, err := os.Open(im.path(name))
	if err != nil {
		return nil, fmt.Errorf("%w; check the file's name", errors.Unwrap(err)) // the caller names the file
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		file.Close()
		return nil, errors.New("this is a folder; name the files in it")
	}
	return file, nil
}

// decode unpacks gzip, and turns what starts with a byte order mark into UTF-8.
func decode(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" { // a failed read fails again later
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("%w; unpack the file first", err)
		}
	}
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop)), nil
}

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// readAttached reads a file that a source names, relative to the source or else to the working directory.
// The file must lie in the source's folder and not be hidden: a source may come from anyone.
func (im *importing) readAttached(source, name string) ([]byte, error) {
	shown := shorten(im.vars.Show(name), 60)
	missing := fmt.Errorf("cannot read %s; put it in the source's folder, or below it", shown)
	folder, err := filepath.Abs(filepath.Dir(im.path(source)))
	if err != nil || IsURL(source) {
		return nil, missing
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, missing
	}
	defer root.Close()
	absolute, _ := filepath.Abs(im.path(name)) // on failure it is empty, and names no file
	fromDir, _ := filepath.Rel(folder, absolute)
	for _, candidate := range []string{filepath.Clean(name), fromDir} {
		info, err := root.Stat(candidate)
		if err != nil || !info.Mode().IsRegular() || strings.Contains("/"+filepath.ToSlash(candidate), "/.") {
			continue
		}
		if info.Size() > maxAttached {
			return nil, fmt.Errorf("%s is larger than the limit of %d MB", shown, maxAttached>>20)
		}
		if data, err := root.ReadFile(candidate); err == nil {
			data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
			return data, err
		}
	}
	return nil, missing
}
