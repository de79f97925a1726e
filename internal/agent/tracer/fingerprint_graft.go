//go:build ignore

package tracer

import (
	"internal/abi"
	"internal/goarch"
	"unsafe"
)

const (
	// A fingerprint covers this many parts of a value, and this many bytes of each string or slice without pointers.
	printParts = 256
	printBytes = 1 << 16
	// printDepth is how many pointers in a row a deep fingerprint follows.
	printDepth = 3
)

// fingerprinter reads memory that other goroutines may be changing. So it holds addresses as
// numbers, which the collector ignores, takes types only from the value's own, and survives a fault.
type fingerprinter struct {
	sum   uint64
	parts int
	deep  bool
}

// hostFingerprint sums up a value. A shallow one tells pointers apart by their addresses, and so
// says that values are the same. A deep one follows them, and says that values look alike.
func hostFingerprint(value any, deep bool) (sum uint64) {
	gp := getg()
	defer absorbFault(gp, gp.paniconfault, &sum)
	gp.paniconfault = true
	f := fingerprinter{parts: printParts, deep: deep}
	e := efaceOf(&value)
	// Each step may move the stack, and the value with it. Growing it first leaves the addresses valid.
	growStack()
	if e._type != nil && !e._type.IsDirectIface() {
		f.add(e._type, uintptr(e.data), 0)
	} else if e._type != nil {
		f.add(e._type, uintptr(unsafe.Pointer(&e.data)), 0)
	}
	return f.sum
}

//go:noinline
func growStack() byte {
	var room [4 << 10]byte
	return room[ticks%uint32(len(room))]
}

// absorbFault makes a value that could not be read unlike any other.
func absorbFault(gp *g, before bool, sum *uint64) {
	gp.paniconfault = before
	if recover() != nil {
		*sum = uint64(nanotime())
	}
}

func wordAt(at uintptr, i uintptr) uintptr { return *(*uintptr)(unsafe.Pointer(at + i*goarch.PtrSize)) }

func (f *fingerprinter) note(word uintptr) { f.sum = blend(f.sum, uint64(word)) }

// noteBytes takes the last bytes too, since long texts tend to start alike.
func (f *fingerprinter) noteBytes(at, size uintptr) {
	f.note(size)
	for i := uintptr(0); i < size; i += 8 {
		if i == printBytes/2 && size > printBytes {
			i = size - printBytes/2
		}
		if size-i >= 8 {
			f.sum = blend(f.sum, readUnaligned64(unsafe.Pointer(at+i)))
			continue
		}
		for j := i; j < size; j++ {
			f.note(uintptr(*(*byte)(unsafe.Pointer(at + j))))
		}
	}
}

func (f *fingerprinter) add(t *abi.Type, at uintptr, depth int) {
	f.parts--
	if f.parts < 0 {
		return
	}
	switch t.Kind() {
	case abi.String:
		f.noteBytes(wordAt(at, 0), wordAt(at, 1))
	case abi.Slice:
		f.addElements(t.Elem(), wordAt(at, 0), wordAt(at, 1), depth)
	case abi.Array:
		f.addElements(t.Elem(), at, uintptr(t.Len()), depth)
	case abi.Struct:
		for _, field := range t.StructType().Fields {
			f.add(field.Typ, at+field.Offset, depth)
		}
	case abi.Pointer, abi.Map, abi.Interface, abi.Chan, abi.Func, abi.UnsafePointer:
		f.addReference(t, at, depth)
	default:
		f.noteBytes(at, t.Size_)
	}
}

func (f *fingerprinter) addElements(t *abi.Type, at, count uintptr, depth int) {
	if !t.Pointers() && t.Kind() != abi.Struct { // A struct may have padding.
		f.noteBytes(at, count*t.Size_)
		return
	}
	f.note(count)
	for i := uintptr(0); i < count && f.parts > 0; i++ {
		f.add(t, at+i*t.Size_, depth)
	}
	if f.parts <= 0 && !f.deep {
		f.note(at) // The rest is the same only if it is in the same place.
	}
}

func (f *fingerprinter) addReference(t *abi.Type, at uintptr, depth int) {
	target := wordAt(at, 0)
	switch {
	case !f.deep:
		f.noteBytes(at, t.Size_)
	case target == 0:
		f.note(0)
	case t.Kind() == abi.Pointer && depth < printDepth:
		f.add(t.Elem(), target, depth+1)
	case t.Kind() == abi.Map:
		f.note(wordAt(target, 0)) // Its length, in every layout of maps.
	case t.Kind() == abi.Interface:
		f.note(target) // Its type.
	default:
		f.note(1)
	}
}
