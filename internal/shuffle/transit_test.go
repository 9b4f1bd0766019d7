package shuffle_test

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/iskra-engine/iskra/internal/codec"
	"github.com/iskra-engine/iskra/internal/conf"
	"github.com/iskra-engine/iskra/internal/memory"
	"github.com/iskra-engine/iskra/internal/shuffle"
	"github.com/iskra-engine/iskra/internal/spool"
	"github.com/iskra-engine/iskra/internal/transport"
	pb "github.com/iskra-engine/iskra/proto"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// relay passes connections on to address. In the first, harm takes over once the reply is well under way.
func relay(t *testing.T, address string, harm func(to io.Writer, from io.Reader)) (_ string, harmed *atomic.Bool) {
	listener, harmed := must(net.Listen("tcp", transport.Loopback)), new(atomic.Bool)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server := must(net.Dial("tcp", address))
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			go func() {
				defer func() { _ = client.Close() }()
				if _, _ = io.CopyN(client, server, 300_000); harmed.CompareAndSwap(false, true) {
					harm(client, server)
				} else {
					_, _ = io.Copy(client, server)
				}
			}()
		}
	}()
	return listener.Addr().String(), harmed
}

// A fault on the wire must be blamed on the input, never give wrong records, and spare the next fetch (SPARK-4105).
func TestFaultsInTransit(t *testing.T) {
	want := make([]int64, 200_000)
	for i := range want {
		want[i] = int64(i)
	}
	records, store := codec.RecordsOf[int64](), spool.NewStore()
	defer store.Close()
	task := memory.NewManager(memory.ExecutorRegions(conf.Settings{})).NewTask(t.Context(), nil)
	writer := spool.NewWriter(records.Type(), 1, spool.Space{Task: task})
	if err := writer.Append(0, codec.BatchOf(want)); err != nil {
		t.Fatal(err)
	}
	store.Put(spool.Owner{}, 0, must(writer.Finish()), nil)
	network := must(transport.NewNetwork(transport.NewSecret()))
	server := must(network.Serve(transport.Loopback, func(r grpc.ServiceRegistrar) { pb.RegisterExchangeServer(r, &shuffle.Server{Store: store}) }))
	defer server.Stop()

	for _, c := range []struct {
		name, cause string
		patience    time.Duration
		harm        func(to io.Writer, from io.Reader)
	}{
		{"a flipped byte", "", time.Minute, func(to io.Writer, from io.Reader) {
			var b [1]byte
			_, _ = io.ReadFull(from, b[:])
			_, _ = io.Copy(to, io.MultiReader(strings.NewReader(string([]byte{^b[0]})), from))
		}},
		{"a cut", "", time.Minute, func(io.Writer, io.Reader) {}},
		{"silence", "silent", 2 * time.Second, func(_ io.Writer, from io.Reader) { _, _ = io.Copy(io.Discard, from) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			address, harmed := relay(t, server.Address, c.harm)
			fetch := func(patience time.Duration) (got []int64, _ error) {
				f := &shuffle.Fetcher{Self: "reader", Peers: network.NewPeers(), Patience: patience}
				defer f.Peers.Close()
				holder := &pb.Holder{Peer: &pb.Peer{Executor: "writer", Address: address}, Runs: &pb.Runs{Indexes: []int64{0}}, Positions: []int32{0}}
				r, err := f.Open(t.Context(), records, []*pb.Holder{holder}, 0, 1)
				if err != nil {
					return nil, err
				}
				defer r.Close()
				b, err := r.Next(0)
				for ; b.Len > 0 && err == nil; b, err = r.Next(0) {
					got = append(got, codec.Rows[int64](b)...)
				}
				return got, err
			}
			got, err := fetch(c.patience)
			if failed, ok := errors.AsType[*shuffle.FetchError](err); !ok || failed.Executor != "writer" || !strings.Contains(err.Error(), c.cause) || !harmed.Load() {
				t.Errorf("got %v, with the fault made: %v", err, harmed.Load())
			}
			if !slices.Equal(got, want[:len(got)]) {
				t.Error("wrong records came before the error")
			}
			if got, err = fetch(time.Minute); err != nil || !slices.Equal(got, want) {
				t.Errorf("the next fetch gave %d records and %v", len(got), err)
			}
		})
	}
}
