package block

import (
	"testing"

	pb "github.com/iskra-engine/iskra/proto"
)

func TestAskersAreReferredOnlyToLiveExecutors(t *testing.T) {
	origin := NewOrigin()
	blob := origin.Add([]byte("data"))
	ask := func(asker, want string) {
		t.Helper()
		holder, err := origin.FindPiece(t.Context(), &pb.PieceRequest{Blob: blob.ID, Asker: asker})
		if got := holder.GetAddress(); got != want || err != nil {
			t.Errorf("%s got %q (%v), want %q", asker, got, err, want)
		}
	}
	ask("first", "")
	ask("second", "first")
	origin.Forget("first")
	ask("third", "second")
}
