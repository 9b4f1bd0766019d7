package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	pb "github.com/iskra-engine/iskra/proto"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func network(t *testing.T, secret Secret) *Network {
	n, err := NewNetwork(secret)
	must(t, err)
	return n
}

// serve starts a server whose one method sends a stream of bytes.
func serve(t *testing.T, n *Network, send func(*ByteWriter) error) string {
	handler := func(_ any, stream grpc.ServerStream) error { return send(&ByteWriter{Stream: stream}) }
	server, err := n.Serve(Loopback, func(r grpc.ServiceRegistrar) {
		r.RegisterService(&grpc.ServiceDesc{ServiceName: "test", Streams: []grpc.StreamDesc{{StreamName: "Bytes", Handler: handler, ServerStreams: true}}}, nil)
	})
	must(t, err)
	t.Cleanup(server.Stop)
	return server.Address
}

func fetch(t *testing.T, n *Network, address string) ([]byte, error) {
	peers := n.NewPeers()
	defer peers.Close()
	conn, err := peers.Get(address)
	must(t, err)
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/test/Bytes")
	if err != nil {
		return nil, err
	}
	return io.ReadAll(&ByteReader{Stream: stream})
}

func TestOnlyHoldersOfTheSecretConnect(t *testing.T) {
	secret := NewSecret()
	var calls atomic.Int32
	count := func(*ByteWriter) error { calls.Add(1); return nil }
	address := serve(t, network(t, secret), count)
	if _, err := fetch(t, network(t, secret), address); err != nil || calls.Swap(0) != 1 {
		t.Fatalf("with the secret: got error %v", err)
	}
	if _, err := fetch(t, network(t, NewSecret()), address); err == nil || !strings.Contains(err.Error(), ErrWrongSecret.Error()) {
		t.Errorf("a client accepts a server with another secret: %v", err)
	}

	// These clients accept any server, so the refusal is the server's.
	otherSecret, err := tlsConfig(NewSecret())
	must(t, err)
	otherSecret.VerifyConnection = nil
	for name, c := range map[string]credentials.TransportCredentials{
		"another secret": credentials.NewTLS(otherSecret),
		"no certificate": credentials.NewTLS(&tls.Config{InsecureSkipVerify: true}),
		"no TLS":         insecure.NewCredentials(),
	} {
		if _, err := fetch(t, &Network{c}, address); err == nil {
			t.Errorf("the server accepts a client with %s", name)
		}
	}
	if calls.Load() != 0 {
		t.Error("a handler ran for a stranger")
	}
}

func TestBytesArriveWholeOrWithAnError(t *testing.T) {
	n := network(t, NewSecret())
	data := make([]byte, 5<<20+1) // more than gRPC's default limit on a message
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for _, c := range []struct {
		size, piece int
		end         error
	}{{0, 1, nil}, {10, 3, nil}, {frameSize, frameSize, nil}, {len(data), 100_003, nil}, {len(data), len(data), nil}, {10, 10, errors.New("disk failed")}} {
		got, err := fetch(t, n, serve(t, n, func(w *ByteWriter) error {
			for piece := range slices.Chunk(data[:c.size], c.piece) {
				if _, err := w.Write(piece); err != nil {
					return err
				}
			}
			return errors.Join(w.Flush(), w.Flush(), c.end)
		}))
		if !bytes.Equal(got, data[:c.size]) || (err == nil) != (c.end == nil) {
			t.Errorf("%v: got %d bytes and error %v", c, len(got), err)
		}
	}
}

func TestOutboxKeepsEachSendersOrder(t *testing.T) {
	const senders, each = 4, 1000
	outbox, done := NewOutbox[[2]int](), errors.New("done")
	var wg sync.WaitGroup
	defer wg.Wait()
	for sender := range senders {
		wg.Go(func() {
			for i := range each {
				outbox.Put([2]int{sender, i})
			}
		})
	}
	var next [senders]int
	total := 0
	err := outbox.Drain(t.Context(), time.Hour, func(batch [][2]int) error {
		for _, m := range batch {
			if m[1] != next[m[0]] {
				return errors.New("out of order")
			}
			next[m[0]]++
		}
		if total += len(batch); total == senders*each {
			return done
		}
		return nil
	})
	if !errors.Is(err, done) {
		t.Error(err)
	}
}

func TestAnIdleOutboxSendsHeartbeatsUntilCancelled(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	err := NewOutbox[int]().Drain(ctx, time.Millisecond, func([]int) error { cancel(io.EOF); return nil })
	if !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestAnAssignmentLeavesTheEnvironment(t *testing.T) {
	secret := NewSecret()
	want := &pb.Assignment{Secret: secret[:]}
	entry, err := AssignmentEntry(want)
	must(t, err)
	name, value, _ := strings.Cut(entry, "=")
	t.Setenv(name, value)
	if got, err := TakeAssignment(); err != nil || !proto.Equal(got, want) || os.Getenv(name) != "" {
		t.Errorf("got %v and error %v", got, err)
	}
	t.Setenv(name, "1")
	if _, err := TakeAssignment(); err == nil {
		t.Error("a user's own value is accepted")
	}
}
