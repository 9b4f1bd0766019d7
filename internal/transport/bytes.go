package transport

import (
	"io"
	"slices"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// frameSize is how many bytes of a raw stream travel in one message.
const frameSize = 256 << 10

// A frame is a message that is sent as it is, so that bulk data is not copied through protobuf.
type frame struct{ data mem.BufferSlice }

// codec is gRPC's protobuf codec, with frames passing through.
type codec struct{}

func (codec) Name() string { return proto.Name }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	if f, ok := v.(*frame); ok {
		return f.data, nil
	}
	return encoding.GetCodecV2(proto.Name).Marshal(v)
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	if f, ok := v.(*frame); ok {
		data.Ref()
		f.data = data
		return nil
	}
	return encoding.GetCodecV2(proto.Name).Unmarshal(data, v)
}

// ByteWriter sends raw bytes down a stream, for a [ByteReader] at the other end.
type ByteWriter struct {
	Stream interface{ SendMsg(any) error }
	buffer *[]byte
}

// Write copies p into frames and sends the full ones.
func (w *ByteWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if w.buffer == nil {
			w.buffer = mem.DefaultBufferPool().Get(frameSize)
			*w.buffer = (*w.buffer)[:0]
		}
		n := min(len(rest), frameSize-len(*w.buffer))
		*w.buffer, rest = append(*w.buffer, rest[:n]...), rest[n:]
		if len(*w.buffer) == frameSize {
			if err := w.Flush(); err != nil {
				return len(p) - len(rest), err
			}
		}
	}
	return len(p), nil
}

// Flush sends what is left.
func (w *ByteWriter) Flush() error {
	if w.buffer == nil {
		return nil
	}
	data := mem.BufferSlice{mem.NewBuffer(w.buffer, mem.DefaultBufferPool())}
	w.buffer = nil // gRPC returns it to the pool
	return w.Stream.SendMsg(&frame{data})
}

// SendBytes is a whole use of a [ByteWriter], without the copy. data must never change.
func SendBytes(stream interface{ SendMsg(any) error }, data []byte) error {
	for part := range slices.Chunk(data, frameSize) {
		if err := stream.SendMsg(&frame{mem.BufferSlice{mem.SliceBuffer(part)}}); err != nil {
			return err
		}
	}
	return nil
}

// ByteReader reads what a [ByteWriter] sent. It returns io.EOF when the call has ended well.
type ByteReader struct {
	Stream  interface{ RecvMsg(any) error }
	current mem.Reader
}

var _ io.Reader = (*ByteReader)(nil)

func (r *ByteReader) Read(p []byte) (int, error) {
	for r.current.Remaining() == 0 {
		var f frame
		if err := r.Stream.RecvMsg(&f); err != nil {
			return 0, err
		}
		r.current.Reset(f.data)
		f.data.Free()
	}
	return r.current.Read(p)
}
