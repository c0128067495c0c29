package rational

import (
	"context"
	"math/big"
	"sync"

	"github.com/exactmc/exactmc/internal/task"
)

// A ReducingTable reduces the entries of a MixedVector to lowest terms on demand. It is safe for concurrent use.
type ReducingTable struct {
	MixedVector
	mu     sync.Mutex
	groups map[*big.Int]*denominatorGroup
}

// A denominatorGroup holds the state of the entries that share one large denominator.
type denominatorGroup struct {
	requestCount int
	reducer      task.Memo[*Reducer]
}

// NewReducingTable returns the ReducingTable of x.
func NewReducingTable(x MixedVector) *ReducingTable {
	return &ReducingTable{MixedVector: x, groups: make(map[*big.Int]*denominatorGroup)}
}

// At returns entry i, which shares no storage with t. It builds a Reducer for a denominator once the requests for that
// denominator exceed 1/32 of the entry count.
func (t *ReducingTable) At(ctx context.Context, i int) (*big.Rat, error) {
	num, den := &t.Num[i], t.Den[i]
	if den.BitLen() <= 8*smallDenominatorBits {
		return Reduce(ctx, num, den)
	}
	t.mu.Lock()
	if t.groups[den] == nil {
		t.groups[den] = new(denominatorGroup)
	}
	g := t.groups[den]
	g.requestCount++
	isBelowThreshold := g.requestCount <= 4+len(t.Num)/32
	t.mu.Unlock()
	if isBelowThreshold {
		return Reduce(ctx, num, den)
	}
	r, err := g.reducer.Get(ctx, func() (*Reducer, error) {
		v := Vector{make([]big.Int, len(t.Num)), den}
		for j, d := range t.Den {
			if d == den {
				v.Num[j] = t.Num[j]
			}
		}
		return v.Reducer(ctx)
	})
	if err != nil {
		return nil, err
	}
	return r.At(i), nil
}
