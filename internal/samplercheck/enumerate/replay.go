package enumerate

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/markov/sample"
	"github.com/exactmc/exactmc/internal/samplercheck"
)

// float64Count is the number of values of Float64. A trace stores each as its multiple of 1/float64Count.
const float64Count uint64 = 1 << 53

type requestKind uint8

const (
	noRequest requestKind = iota
	intRequest
	floatRequest
	pickRequest
)

// A request is a sampler's call for a random number.
type request struct {
	kind         requestKind
	n            int              // of IntN
	distribution *rational.Vector // of Coin and Pick
}

func (q request) equal(other request) bool {
	if q.kind != pickRequest || other.kind != pickRequest {
		return q == other
	}
	a, b := q.distribution, other.distribution
	if a.Len() != b.Len() {
		return false
	}
	var x, y big.Int
	for i := range a.Num {
		if x.Mul(&a.Num[i], b.Den).Cmp(y.Mul(&b.Num[i], a.Den)) != 0 {
			return false
		}
	}
	return true
}

func (q request) drawValue(r *rand.Rand) uint64 {
	switch q.kind {
	case intRequest:
		return r.Uint64N(uint64(q.n))
	case floatRequest:
		return r.Uint64N(float64Count)
	}
	return uint64(sample.NewCategorical(*q.distribution).Draw(r))
}

// A choice is a request with the value returned.
type choice struct {
	request
	value uint64
}

func (c choice) String() string {
	switch c.kind {
	case intRequest:
		return fmt.Sprintf("IntN(%d)=%d", c.n, c.value)
	case floatRequest:
		return fmt.Sprintf("Float64()=%v", float64(c.value)/float64(float64Count))
	}
	return fmt.Sprintf("Pick()=%d (probability %s)", c.value, rational.FormatShort(c.distribution.At(int(c.value))))
}

// A trace is the sequence of choices in one replay.
type trace []choice

func (s trace) String() string {
	const shown = 12
	var parts []string
	for _, c := range s[:min(len(s), shown)] {
		parts = append(parts, c.String())
	}
	if len(s) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(s)-shown))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// The outcome of a replay is a state index, Unlisted, or one of these.
const (
	unfinished = samplercheck.Unlisted - 1 - iota // the sampler made a request past the end of the trace
	diverged                                      // its requests differed from the trace's, or were fewer
	panicked                                      // it panicked
)

// A replayRand is the Rand that returns the values of a trace.
type replayRand struct {
	trace     trace
	used      int
	extender  *rand.Rand // if not nil, it extends the trace as far as needed
	stopped   int        // unfinished or diverged once the replay is aborted; otherwise 0
	pending   request    // the request that aborted the replay
	panicText string
}

// abortSignal is the panic value that unwinds the sampler.
type abortSignal struct{}

func (r *replayRand) IntN(n int) int {
	if n <= 0 {
		panic(fmt.Sprintf("invalid argument to IntN: %d", n))
	}
	return int(r.nextValue(request{kind: intRequest, n: n}))
}

func (r *replayRand) Float64() float64 {
	return float64(int64(r.nextValue(request{kind: floatRequest}))) / float64(float64Count)
}

func (r *replayRand) nextValue(q request) uint64 {
	if r.used == len(r.trace) {
		if r.extender == nil || r.used == limit.SamplerChoices {
			r.abort(unfinished, q)
		}
		r.trace = append(r.trace, choice{q, q.drawValue(r.extender)})
	}
	c := &r.trace[r.used]
	if c.request != q && !c.equal(q) {
		r.abort(diverged, q)
	}
	r.used++
	return c.value
}

// abort retains the first outcome, in case the sampler recovers and continues.
func (r *replayRand) abort(outcome int, q request) {
	if r.stopped == 0 {
		r.stopped, r.pending = outcome, q
	}
	panic(abortSignal{})
}

// resume is the start argument that continues the sampler's current run.
const resume = -1

// runTrace replays the trace through the given number of steps. The expected outcome guess only speeds up the lookup.
func (r *replayRand) runTrace(m samplercheck.IndexedSampler, start, steps, guess int) (outcome int) {
	r.used, r.stopped, outcome = 0, 0, panicked
	defer func() {
		if outcome == panicked {
			if cause := recover(); r.stopped == 0 {
				r.panicText = fmt.Sprint(cause)
			}
		}
		if r.stopped != 0 {
			outcome = r.stopped
		} else if r.used < len(r.trace) {
			outcome = diverged
		}
	}()
	if start != resume {
		m.Start(start)
	}
	state := m.Step(guess)
	for ; steps > 1 && state != samplercheck.Unlisted; steps-- {
		state = m.Step(guess)
	}
	return state
}

// describeOutcome returns the predicate of a sentence about the last replay.
func (r *replayRand) describeOutcome(m samplercheck.IndexedSampler, outcome int) string {
	switch outcome {
	case unfinished:
		return "requests more random numbers"
	case diverged:
		return "requests different random numbers"
	case panicked:
		return fmt.Sprintf("panics (%.200s)", r.panicText)
	}
	return "goes to " + m.FormatState(outcome)
}

// DrawIndex draws from distribution exactly. In a replay the draw is one request, which needs no bisection.
func DrawIndex(r samplercheck.Rand, distribution rational.Vector) int {
	if replaying, ok := r.(*replayRand); ok {
		return int(replaying.nextValue(request{kind: pickRequest, distribution: &distribution}))
	}
	return sample.NewCategorical(distribution).Draw(wordSource{r})
}

// A wordSource makes 64-bit words from Float64, so that a Rand that wraps a replayRand can still be bisected.
type wordSource struct{ samplercheck.Rand }

func (w wordSource) Uint64() uint64 {
	return uint64(w.Float64()*0x1p32)<<32 | uint64(w.Float64()*0x1p32)
}
