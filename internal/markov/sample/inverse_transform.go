package sample

import (
	"context"
	"encoding/binary"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// NewSource returns the generator for seed: ChaCha8, whose key is seed in little-endian order, padded with zeros.
func NewSource(seed uint64) *rand.ChaCha8 {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	return rand.NewChaCha8(key)
}

// A distribution has the positive weights at indices lo to hi-1, which sum to entry row of totals.
type distribution struct {
	weights *rational.CompactInts
	lo, hi  int
	totals  *rational.CompactInts
	row     int
}

// setThresholds writes floor(2^64 c) for the cumulative probability c of each outcome but the last.
func (l distribution) setThresholds(thresholds []uint64) {
	if total, ok := l.totals.Word(l.row); ok {
		var sum int64
		for e := l.lo; e < l.hi-1; e++ {
			w, _ := l.weights.Word(e)
			sum += w
			thresholds[e], _ = bits.Div64(uint64(sum), 0, uint64(total))
		}
		return
	}
	var sum, threshold, scratch big.Int
	for e := l.lo; e < l.hi-1; e++ {
		sum.Add(&sum, l.weights.At(e, &scratch))
		thresholds[e] = threshold.Quo(threshold.Lsh(&sum, 64), l.totals.At(l.row, &scratch)).Uint64()
	}
}

// resolveTie selects the outcome when the first word equals a threshold, reading more words as needed.
func (l distribution) resolveTie(word uint64, src rand.Source) int {
	var sum, gap, next, scratch, totalScratch big.Int
	total := l.totals.At(l.row, &totalScratch)
	prefix, length := new(big.Int).SetUint64(word), uint(64)
	for e := l.lo; e < l.hi-1; e++ {
		sum.Add(&sum, l.weights.At(e, &scratch))
		// U is in [prefix, prefix+1) / 2^length, and gap/total is the distance from its lower endpoint to the threshold.
		for gap.Sub(gap.Lsh(&sum, length), next.Mul(prefix, total)).Sign() > 0 {
			if gap.Cmp(total) >= 0 {
				return e
			}
			prefix.Or(prefix.Lsh(prefix, 64), next.SetUint64(src.Uint64()))
			length += 64
		}
	}
	return l.hi - 1
}

func (l distribution) drawIndex(thresholds []uint64, src rand.Source) int {
	word := src.Uint64()
	k, tied := slices.BinarySearch(thresholds[l.lo:l.hi-1], word)
	if tied {
		return l.resolveTie(word, src)
	}
	return l.lo + k
}

// A Categorical draws an index in proportion to its weight. It is immutable.
type Categorical struct {
	distribution distribution
	thresholds   []uint64
	indices      []int32
}

// NewCategorical returns the Categorical for the numerators of weights, which must be nonnegative and not all 0.
func NewCategorical(weights rational.Vector) *Categorical {
	p := new(Categorical)
	for i := range weights.Num {
		if weights.Num[i].Sign() > 0 {
			p.indices = append(p.indices, int32(i))
		}
	}
	positive, total := rational.MakeCompactInts(len(p.indices)), rational.MakeCompactInts(1)
	for k, i := range p.indices {
		positive.Set(k, &weights.Num[i])
	}
	total.Set(0, weights.SumNumerators())
	p.distribution, p.thresholds = distribution{weights: &positive, hi: len(p.indices), totals: &total}, make([]uint64, len(p.indices))
	p.distribution.setThresholds(p.thresholds)
	return p
}

// Draw draws an index.
func (p *Categorical) Draw(src rand.Source) int {
	return int(p.indices[p.distribution.drawIndex(p.thresholds, src)])
}

// A Stepper samples transitions of a kernel. It is immutable.
type Stepper struct {
	m          *sparse.CSR
	thresholds []uint64
}

// NewStepper returns the Stepper for m, in time linear in its number of entries.
func NewStepper(ctx context.Context, m *sparse.CSR) (*Stepper, error) {
	s := &Stepper{m, make([]uint64, len(m.Graph().To))}
	err := task.ParallelFor(ctx, m.Len(), task.ChunkSize(m.RowCost()/4), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			s.row(i).setThresholds(s.thresholds)
		}
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Stepper) row(i int) distribution {
	lo, hi := s.m.Edges(i)
	return distribution{s.m.Nums(), lo, hi, s.m.Dens(), i}
}

// Step samples the successor of the state from.
func (s *Stepper) Step(from int, src rand.Source) int {
	return s.m.Target(s.row(from).drawIndex(s.thresholds, src))
}
