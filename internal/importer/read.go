package importer

import (
	"bufio"
	"bytes"
	"cmp"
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
	"github.com/gaprof/gaprof/internal/secret"
)

// read imports one source. What its reader puts off is kept in im.later.
func (im *importing) read(ctx context.Context, given string) error {
	name := im.collectionIn(given)
	file, err := im.open(ctx, name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := decode(interruptible{ctx, file})
	if err != nil {
		return err
	}
	source := &Source{File: withoutCredentials(given)}
	im.sources = append(im.sources, source)
	rec, beside := &recording{importing: im, source: source}, &folder{importing: im, ctx: ctx, source: name}
	isPutOff := false
	source.Format, err = readFormat(text, &draft.Sink{
		Name: filepath.Base(withoutCredentials(name)), TargetHost: im.Target.Host,
		Request: rec.add, Skip: source.skip, Warn: source.warn, Credential: im.credential,
		Endpoint: func(e *draft.Endpoint) {
			if !e.IsAdded {
				source.imported()
			}
			im.described = append(im.described, e)
		},
		Variable: func(v draft.Variable) {
			source.imported()
			im.environment = append(im.environment, v)
		},
		Later: func(read func(environment []draft.Variable)) {
			isPutOff = true
			im.later = append(im.later, func() {
				read(im.environment)
				rec.end()
			})
		},
		ReadFile: beside.attached, Part: beside.part, Document: beside.document, List: beside.list,
		Vars: im.vars, Links: im.links,
	})
	if !isPutOff {
		rec.end()
	}
	return cmp.Or(ctx.Err(), err)
}

// collectionIn returns the file that stands for a folder with a Bruno collection, and any other name as it is.
func (im *importing) collectionIn(name string) string {
	if im.Uploads != nil {
		return name
	}
	for _, file := range []string{"opencollection.yml", "bruno.json"} {
		if _, err := os.Stat(im.path(filepath.Join(name, file))); err == nil && !IsURL(name) {
			return filepath.Join(name, file)
		}
	}
	return name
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
	return u.Scheme + "://" + u.Host + secret.Mask(u.EscapedPath())
}

func (im *importing) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(im.Dir, name)
}

func (im *importing) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if im.Uploads != nil {
		return io.NopCloser(bytes.NewReader(im.Uploads[name])), nil
	}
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
		return nil, errors.New("this is a folder, and no Bruno collection; name the files in it")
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
