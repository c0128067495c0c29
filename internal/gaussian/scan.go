package gaussian

// Enclosures of deferred steps, by a prefix scan.
//
// A Kalman recursion on balls loses a fixed number of bits at each step, even where the filter is stable. The composition of
// enclosures is associative (Sarkka and Garcia-Fernandez, Temporal parallelization of Bayesian smoothers, 2021), so the steps
// are composed in a Fenwick tree, and only about log N operations separate a result from the inputs. A leaf is a block of
// steps, evaluated by the recursion. The cached tree serves all prefixes of a filter in linear total time.

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/special"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/certified"
)

// blockLength is the number of steps in a leaf of the tree. It is a power of 2.
const blockLength = 16

// errLowPrecision ends an evaluation that must be repeated at a higher precision.
var errLowPrecision = errors.New("the precision is too low to verify a Cholesky factorization")

// An enclosureCache holds the most precise enclosure so far.
type enclosureCache struct {
	best atomic.Pointer[cachedEnclosure]
}

type cachedEnclosure struct {
	enclosure
	prec uint
}

func (c *enclosureCache) get(al *ballAlgebra, compute func() enclosure) enclosure {
	if best := c.best.Load(); best != nil && best.prec >= al.Prec {
		return best.enclosure
	}
	e := compute()
	if al.Record(al.Ctx.Err()) {
		c.best.Store(&cachedEnclosure{e, al.Prec})
	}
	return e
}

func (n *node) findAncestor(distance int) *node {
	for range distance {
		n = n.parent
	}
	return n
}

// encloseFromRoot returns the enclosure of all steps from the root's distribution to n. It is unspecified if al has failed.
func (n *node) encloseFromRoot(al *ballAlgebra) enclosure {
	return n.enclosure.get(al, func() enclosure {
		if n.parent == nil {
			return encloseState(al, n.exact.Load().State)
		}
		distance := 1
		if n.depth%blockLength == 0 {
			distance = n.depth & -n.depth
		}
		e := n.findAncestor(distance).encloseFromRoot(al)
		if distance == 1 && al.Err == nil {
			return e.applyStep(al, n.step)
		}
		if segment := n.encloseSegment(al, distance); al.Err == nil {
			return e.compose(al, segment)
		}
		return e
	})
}

// encloseSegment returns the enclosure of the last length steps to n, where length is a power of 2 that divides n.depth.
func (n *node) encloseSegment(al *ballAlgebra, length int) enclosure {
	compute := func() enclosure {
		if length <= blockLength {
			e := newIdentityEnclosure(n.findAncestor(length).dimension)
			for distance := length - 1; distance >= 0 && al.Record(al.Ctx.Err()); distance-- {
				e = e.applyStep(al, n.findAncestor(distance).step)
			}
			return e
		}
		first, second := n.findAncestor(length/2).encloseSegment(al, length/2), n.encloseSegment(al, length/2)
		if al.Err != nil {
			return first
		}
		return first.compose(al, second)
	}
	switch {
	case al.Err != nil:
		return enclosure{}
	case length == n.depth&-n.depth:
		return n.segment.get(al, compute)
	}
	return compute()
}

// newBallAlgebra returns an algebra whose results usually have prec correct bits. Close values of prec share one working
// precision, and so one cached enclosure.
func newBallAlgebra(ctx context.Context, prec uint) *certified.BallAlgebra {
	const guardBits = 96
	return &certified.BallAlgebra{Ctx: ctx, Prec: (max(prec, floatAccuracyBits) + guardBits + 63) &^ 63}
}

// newEncloseFunc returns the function that evaluates read on the enclosure of n.
func (n *node) newEncloseFunc(read func(al *ballAlgebra, e enclosure) ball.Ball) symbolic.EncloseFunc {
	return func(ctx context.Context, prec uint) (x ball.Ball, err error) {
		al := newBallAlgebra(ctx, prec)
		if e := n.encloseFromRoot(al); al.Err == nil {
			x = read(al, e)
		}
		if al.Record(ctx.Err()); errors.Is(al.Err, errLowPrecision) {
			return ball.Unbounded(), nil
		}
		return x, al.Err
	}
}

// buildEntry returns an entry of a moment, which is a plain rational unless d is deferred.
func (d *Distribution) buildEntry(text string, selectEntry func(State) (num, den *big.Int), read func(*ballAlgebra, enclosure) ball.Ball,
) (symbolic.Value, error) {
	al, err := d.begin()
	if err != nil {
		return symbolic.Value{}, err
	}
	computeExact := func(ctx context.Context) (*big.Rat, error) {
		al := &Algebra{Ctx: ctx}
		e := d.node.computeExact(al)
		if al.Err != nil {
			return nil, al.Err
		}
		num, den := selectEntry(e.State)
		return rational.Reduce(ctx, num, den)
	}
	if d.IsDeferred() {
		return symbolic.Deferred(text, d.node.newEncloseFunc(read), computeExact), nil
	}
	q, err := computeExact(al.Ctx)
	if err != nil {
		return symbolic.Value{}, err
	}
	return symbolic.FromRat(q), nil
}

// CheckIndex rejects an invalid d, or an index that is not one of its parameters.
func (d *Distribution) CheckIndex(name string, index int) error {
	if d.Len() > 0 && (index < 0 || index >= d.Len()) {
		return errs.Invalid("%s = %d; must be in 0..%d", name, index, d.Len()-1)
	}
	return d.Check()
}

// EncloseMean returns entry i of the mean.
func (d *Distribution) EncloseMean(i int) (symbolic.Value, error) {
	return d.buildEntry(fmt.Sprintf("mean[%d]", i),
		func(st State) (num, den *big.Int) { return st.Mean.Entry(i, 0), st.Mean.Den },
		func(_ *ballAlgebra, e enclosure) ball.Ball { return e.mean[i][0] })
}

// EncloseCov returns an entry of the covariance.
func (d *Distribution) EncloseCov(i, j int) (symbolic.Value, error) {
	return d.buildEntry(fmt.Sprintf("cov[%d][%d]", i, j),
		func(st State) (num, den *big.Int) { return st.Cov.Entry(i, j), st.Cov.Den },
		func(al *ballAlgebra, e enclosure) ball.Ball { return e.cov.encloseEntry(al, i, j) })
}

// EncloseLogEvidence returns the term that the deferred steps add to the log evidence of Likelihood.
func (d *Distribution) EncloseLogEvidence() symbolic.Value {
	return d.buildLogFactor("logEvidence", func(al *ballAlgebra, det ball.Ball) ball.Ball {
		logTwoPi := special.Log(al.Ctx, special.Pi(al.Ctx, al.Prec).Scale(1), al.Prec)
		return special.Log(al.Ctx, det, al.Prec).Add(logTwoPi.Mul(ball.FromInt64(int64(d.node.observationCount)), al.Prec), al.Prec)
	})
}

// EncloseLogNormalizer returns the term that the deferred steps add to the log normalizer of Likelihood.
func (d *Distribution) EncloseLogNormalizer() symbolic.Value {
	return d.buildLogFactor("logNormalizer", func(al *ballAlgebra, det ball.Ball) ball.Ball {
		for n := d.node; n.parent != nil && al.Record(al.Ctx.Err()); n = n.parent {
			if n.kind == updateStep {
				det = det.Quo(n.encloseNoiseDet(al), al.Prec)
			}
		}
		return special.Log(al.Ctx, det, al.Prec)
	})
}

// buildLogFactor returns -(form + encloseLogScale(det)) / 2, or 0 if nothing is deferred.
func (d *Distribution) buildLogFactor(text string, encloseLogScale func(al *ballAlgebra, det ball.Ball) ball.Ball) symbolic.Value {
	if !d.IsDeferred() {
		return symbolic.Value{}
	}
	last := d.node
	for last.kind != updateStep { // the first deferred step is an update
		last = last.parent
	}
	return symbolic.Defined(text, logFactorDefinition{last, text}, last.newEncloseFunc(func(al *ballAlgebra, e enclosure) ball.Ball {
		return e.form[0][0].Add(encloseLogScale(al, e.det), al.Prec).Scale(-1).Neg()
	}))
}

// A logFactorDefinition makes the evidence of a posterior equal to that of its projections and predictions.
type logFactorDefinition struct {
	lastUpdate *node
	text       string
}

func (l logFactorDefinition) Hash() uint64                        { return uint64(l.lastUpdate.observationCount) }
func (l logFactorDefinition) Same(other symbolic.Definition) bool { return other == l }
