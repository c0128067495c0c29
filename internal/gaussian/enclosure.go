package gaussian

import (
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/certified"
	"github.com/exactmc/exactmc/internal/task"
)

type (
	ballMatrix  = certified.BallMatrix
	ballAlgebra = certified.BallAlgebra
)

// An enclosure contains the result of a sequence of steps, as a function of v = (x, 1), where x is the value of the parameters
// before them. The parameters after them are N(mean v, cov), and their k observations have the density
// exp(-v' form v / 2) / sqrt((2 pi)^k det). For a sequence that starts from a distribution, x is empty.
type enclosure struct {
	mean, form ballMatrix
	det        ball.Ball
	cov        *lazyCov
}

// A lazyCov is base - Z Z', where Z is crossCov whitened by factor, or base if factor is nil. Z costs several times as much as
// the factorization, and neither the mean nor the evidence needs it.
type lazyCov struct {
	base, crossCov     ballMatrix
	factor             *certified.Cholesky
	whitened, expanded task.Memo[ballMatrix]
}

// computeOnce returns the matrix that memo caches, or fallback if al fails.
func computeOnce(al *ballAlgebra, memo *task.Memo[ballMatrix], fallback ballMatrix, compute func() ballMatrix) ballMatrix {
	m, err := memo.Get(al.Ctx, func() (ballMatrix, error) {
		m := compute()
		return m, al.Err
	})
	if !al.Record(err) {
		return fallback
	}
	return m
}

func (c *lazyCov) whiten(al *ballAlgebra) ballMatrix {
	return computeOnce(al, &c.whitened, c.crossCov, func() ballMatrix { return c.factor.Whiten(al, c.crossCov) })
}

func (c *lazyCov) expand(al *ballAlgebra) ballMatrix {
	if c.factor == nil {
		return c.base
	}
	return computeOnce(al, &c.expanded, c.base, func() ballMatrix {
		z := c.whiten(al)
		return al.Sub(c.base, al.Mul(z, z.Transpose()))
	})
}

func (c *lazyCov) encloseEntry(al *ballAlgebra, i, j int) ball.Ball {
	if c.factor == nil {
		return c.base[i][j]
	}
	z := c.whiten(al)
	return c.base[i][j].Sub(al.Dot(z[i], z[j]), al.Prec)
}

// encloseState returns the enclosure of no steps from st.
func encloseState(al *ballAlgebra, st State) enclosure {
	return enclosure{al.Enclose(st.Mean), certified.NewBallMatrix(1, 1), ball.FromInt64(1), &lazyCov{base: al.Enclose(st.Cov)}}
}

// newIdentityEnclosure returns the enclosure of no steps from a given x of dimension n.
func newIdentityEnclosure(n int) enclosure {
	zeros := certified.NewBallMatrix
	return enclosure{certified.NewBallIdentity(n, n+1), zeros(n+1, n+1), ball.FromInt64(1), &lazyCov{base: zeros(n, n)}}
}

func (e enclosure) applyStep(al *ballAlgebra, s step) enclosure {
	const minInformationFormExcess = 8
	if s.kind == updateStep && s.isIndependent() && s.len() > min(2*len(e.mean)+minInformationFormExcess, limit.DenseDimension) {
		return e.compose(al, encloseInformation(al, s))
	}
	forward := al.Enclose(s.forward)
	crossCov := al.Mul(forward, e.cov.expand(al)).Transpose()
	mean, cov := al.Mul(forward, e.mean), al.Mul(forward, crossCov)
	if s.kind != projectStep {
		s.addOffset(al, mean)
		cov = s.addNoise(al, cov)
	}
	if s.kind == updateStep {
		return e.condition(al, s.sensor, mean, cov, crossCov)
	}
	return enclosure{mean, e.form, e.det, &lazyCov{base: cov}}
}

// addOffset adds the offset, minus y in an update, to the last column of m in place.
func (s step) addOffset(al *ballAlgebra, m ballMatrix) {
	for i, row := range m {
		last := &row[len(row)-1]
		if s.offset.Num[i].Sign() != 0 {
			*last = last.Add(ball.FromFrac(&s.offset.Num[i], s.offset.Den, al.Prec), al.Prec)
		}
		if s.kind == updateStep {
			*last = last.Sub(ball.FromFrac(&s.y.Num[i], s.y.Den, al.Prec), al.Prec)
		}
	}
}

// addNoise returns m + G, and may overwrite m.
func (s sensor) addNoise(al *ballAlgebra, m ballMatrix) ballMatrix {
	if !s.isIndependent() {
		return al.Add(m, al.Enclose(s.cov))
	}
	for i, variance := range s.variances {
		m[i][i] = m[i][i].Add(ball.FromRat(variance, al.Prec), al.Prec)
	}
	return m
}

// maxEliminationDimension is the dimension up to which elimination on balls is used in place of a verified factorization.
const maxEliminationDimension = 8

// condition applies the covariance form, given the negated residual, S, and C A'.
func (e enclosure) condition(al *ballAlgebra, s sensor, residual, innovationCov, crossCov ballMatrix) enclosure {
	var weighted ballMatrix // S^-1 residual
	var det ball.Ball
	cov, residualRows := &lazyCov{base: e.cov.expand(al)}, residual.Transpose()
	if s.len() <= maxEliminationDimension {
		var inverse ballMatrix
		inverse, det = al.Solve(innovationCov, certified.NewBallIdentity(s.len(), s.len()))
		weighted = al.Mul(inverse, residual)
		cov.base = al.Sub(cov.base, al.Mul(crossCov, al.Mul(inverse, crossCov.Transpose())))
	} else {
		cov.crossCov, cov.factor = crossCov, al.FactorizeCholesky(innovationCov, s.variances)
		if cov.factor == nil {
			al.Record(errLowPrecision)
			return e
		}
		weighted, det = cov.factor.Solve(al, residualRows).Transpose(), cov.factor.Det(al.Prec)
	}
	return enclosure{al.Sub(e.mean, al.Mul(crossCov, weighted)), al.Add(e.form, al.Mul(residualRows, weighted)), e.det.Mul(det, al.Prec), cov}
}

// encloseInformation returns the enclosure of an update with independent noise from a given x, in time linear in its length.
func encloseInformation(al *ballAlgebra, s step) enclosure {
	e := newIdentityEnclosure(s.forward.Cols)
	residual := al.Enclose(padColumns(s.forward, 0, s.forward.Cols+1))
	s.addOffset(al, residual)
	weighted := certified.NewBallMatrix(s.len(), s.forward.Cols+1)
	for i := 0; i < s.len() && al.Record(al.Ctx.Err()); i++ {
		variance := ball.FromRat(s.variances[i], al.Prec)
		e.det = e.det.Mul(variance, al.Prec)
		for j, x := range residual[i] {
			weighted[i][j] = x.Quo(variance, al.Prec)
		}
	}
	e.form = al.Mul(residual.Transpose(), weighted)
	return e
}

// compose returns the enclosure of the steps of e followed by those of next. It conditions e on the quadratic form of next by
// the information form, and then applies the affine map and the covariance of next.
func (e enclosure) compose(al *ballAlgebra, next enclosure) enclosure {
	n, width := len(e.mean), len(e.mean[0])
	unit := make([]ball.Ball, width)
	unit[width-1] = ball.FromInt64(1)
	appendUnitRow := func(m ballMatrix) ballMatrix { return append(slices.Clip(m), unit) }
	takeColumns := func(m ballMatrix) ballMatrix { return m.Transpose()[:n].Transpose() }

	cov := e.cov.expand(al)
	cov, det := al.Solve(al.Add(certified.NewBallIdentity(n, n), al.Mul(cov, takeColumns(next.form[:n]))), cov)
	gradient := al.Mul(next.form, appendUnitRow(e.mean))
	shift := al.Mul(cov, gradient[:n])
	form := al.Sub(al.Mul(appendUnitRow(e.mean).Transpose(), gradient), al.Mul(gradient[:n].Transpose(), shift))
	transition := takeColumns(next.mean)
	return enclosure{
		al.Mul(next.mean, appendUnitRow(al.Sub(e.mean, shift))), al.Add(e.form, form), e.det.Mul(next.det, al.Prec).Mul(det, al.Prec),
		&lazyCov{base: al.Add(al.Mul(transition, al.Mul(transition, cov).Transpose()), next.cov.expand(al))},
	}
}

// encloseNoiseDet returns det G.
func (s sensor) encloseNoiseDet(al *ballAlgebra) ball.Ball {
	if s.isIndependent() {
		return encloseProduct(s.variances, al.Prec)
	}
	if factor := al.FactorizeCholesky(al.Enclose(s.cov), nil); factor != nil {
		return factor.Det(al.Prec)
	}
	return ball.Unbounded()
}

func encloseProduct(factors []*big.Rat, prec uint) ball.Ball {
	product := ball.FromInt64(1)
	for _, q := range factors {
		product = product.Mul(ball.FromRat(q, prec), prec)
	}
	return product
}
