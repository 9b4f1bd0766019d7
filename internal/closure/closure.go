// Package closure ships Go values, including closures and all that they capture, between processes
// that run the same binary, with no registration or generated code.
//
// A heap closure starts with its code pointer. The package finds each instruction that loads that
// pointer and traces it to an allocation, whose type descriptor lists the captures. It fails closed:
// a site that it cannot explain, or a value that means nothing elsewhere, is an [UnshippableError].
//
// Reachable memory is copied with sharing, cycles and interior pointers intact. Code, types and
// constants travel as offsets into the binary. A payload can run any code, so accept one only from
// an authenticated peer that has proved to be the same binary.
package closure

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/iskra-engine/iskra/internal/image"
)

// Handle is the part of a value that each receiver connects to its own surroundings.
type Handle struct {
	Descriptor any // travels
	Bound      any // stays behind
}

// DriverOnly makes a struct unshippable, as its first field.
// The field's "why" tag says what to do instead.
type DriverOnly struct{}

// ErrCorrupt says that a payload is not what Marshal wrote.
var ErrCorrupt = errors.New("closure payload is corrupt")

// Marshal encodes v and everything reachable from it, which must not change during the call.
// It also returns the handles that it met.
func Marshal(v any) (payload []byte, handles []*Handle, err error) {
	w, payload, err := walkAndEncode(v, false)
	if err != nil {
		return nil, nil, err
	}
	return binary.LittleEndian.AppendUint32(payload, crc32.ChecksumIEEE(payload)), w.handles, nil
}

// Unmarshal builds a new copy of the value that Marshal encoded. The caller binds the handles.
func Unmarshal(payload []byte) (v any, handles []*Handle, err error) {
	im, err := image.Load()
	if err != nil {
		return nil, nil, err
	}
	end := len(payload) - crc32.Size
	if end < 0 || binary.LittleEndian.Uint32(payload[end:]) != crc32.ChecksumIEEE(payload[:end]) {
		return nil, nil, ErrCorrupt
	}
	d := decoder{im: im, size: end, rest: payload[:end]}
	return d.decode()
}

// Fingerprint hashes the state that v reaches, leaving out what changes in ordinary use without
// being anyone's result: handles, random generators, and values that initialise themselves once.
func Fingerprint(v any) (uint64, error) {
	_, payload, err := walkAndEncode(v, true)
	return xxh3.Hash(payload), err
}

// IsStatic reports whether the func value f captures nothing, so that one copy can serve everyone.
func IsStatic(f any) bool {
	im, err := image.Load()
	return err == nil && im.IsConstant(uintptr(image.Words(unsafe.Pointer(&f))[1]))
}

func walkAndEncode(v any, fingerprint bool) (*walker, []byte, error) {
	im, err := image.Load()
	if err != nil {
		return nil, nil, err
	}
	w, err := walk(im, &v, fingerprint)
	if err != nil {
		return nil, nil, err
	}
	payload, err := w.encode()
	return w, payload, err
}
