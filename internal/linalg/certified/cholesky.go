package certified

// Verified Cholesky factorization in fixed point, at any precision.
//
// The matrix is scaled by powers of 2 to S, whose diagonal is below 1/2. The factor L has p fraction bits and is computed in
// integers, so each entry of R = S - L L' comes from one inner product, one rounding and the input's radius. If mu bounds the
// eigenvalues of L L' from below, S = L (I + E) L' with |E| <= |R| / mu = eps in the 2-norm. All bounds follow from that identity.
// They lose the bits of the condition number, whereas elimination on balls loses a number of bits proportional to the dimension.

import (
	"math/big"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/ball"
)

// A Cholesky is a verified factorization S = F F' of a positive definite matrix, where F is nearly lower triangular.
type Cholesky struct {
	wordCount    int
	fractionBits int64      // p
	exponents    []int64    // row and column i are scaled by 2^-exponents[i]
	rows         []fixedRow // of L, without the diagonal
	diagonal     []big.Int

	// Each of these is the base-2 logarithm of an upper bound.
	roundingBits  int64 // the residual of one entry, for exact input
	rootBits      int64 // sqrt(dimension)
	inverseBits   int64 // |L^-1|
	deviationBits int64 // eps
}

// A fixedRow holds numbers in (-1, 1), each plus 1 so that it is unsigned. planes[a][j] is word a of entry j.
type fixedRow struct {
	planes [][]big.Word
	sum    big.Int // of the signed entries
}

func (c *Cholesky) newRow(capacity int) fixedRow {
	planes, words := make([][]big.Word, c.wordCount), make([]big.Word, c.wordCount*capacity)
	for a := range planes {
		planes[a] = words[a*capacity : a*capacity : (a+1)*capacity]
	}
	return fixedRow{planes: planes}
}

// A rowWorker holds the temporaries of one goroutine.
type rowWorker struct {
	*Cholesky
	offset, numerator, quotient, product, scratch big.Int
	words                                         []big.Word
}

func (c *Cholesky) newWorker() *rowWorker {
	w := &rowWorker{Cholesky: c, words: make([]big.Word, 2*c.wordCount+1)}
	w.offset.SetBit(&w.offset, int(c.fractionBits), 1)
	return w
}

// accumulateWords adds the inner product of x and y to a number of three words.
func accumulateWords(low, middle, high uint, x, y []big.Word) (uint, uint, uint) {
	y = y[:len(x)]
	for k, u := range x {
		hi, lo := bits.Mul(uint(u), uint(y[k]))
		var carry uint
		low, carry = bits.Add(low, lo, 0)
		middle, carry = bits.Add(middle, hi, carry)
		high, _ = bits.Add(high, 0, carry)
	}
	return low, middle, high
}

// computeRemainder returns entry 2^-exponent minus the inner product of x and y, which have equal lengths, with 2p fraction bits.
// It omits the products of words a and b with a + b < wordCount - 1, which add up to less than length wordCount 2^(1-p).
func (w *rowWorker) computeRemainder(entry ball.Ball, exponent int64, x, y *fixedRow) *big.Int {
	var low, middle, high uint
	clear(w.words)
	for s := w.wordCount - 1; s < len(w.words); s++ { // product scanning
		for a := max(0, s-w.wordCount+1); a <= min(s, w.wordCount-1); a++ {
			low, middle, high = accumulateWords(low, middle, high, x.planes[a], y.planes[s-a])
		}
		w.words[s], low, middle, high = big.Word(low), middle, high, 0
	}
	// The sum of (x+1)(y+1) exceeds that of x y by sum(x) + sum(y) + length.
	excess := w.scratch.Lsh(w.scratch.SetInt64(int64(len(x.planes[0]))), uint(w.fractionBits))
	excess.Add(excess, &x.sum).Add(excess, &y.sum).Lsh(excess, uint(w.fractionBits))
	excess.Sub(excess, w.product.SetBits(w.words))
	if entry.IsZero() {
		return w.numerator.Set(excess)
	}
	return w.numerator.Add(entry.Fixed(&w.numerator, 2*w.fractionBits-exponent), excess)
}

// substitute appends the next entry of the solution of L x = b to x, where entry 2^-exponent is that entry of b.
// It leaves a residual below 2^roundingBits, and reports whether the result is in (-1, 1).
func (w *rowWorker) substitute(x *fixedRow, entry ball.Ball, exponent int64) bool {
	j := len(x.planes[0])
	w.quotient.QuoRem(w.computeRemainder(entry, exponent+w.exponents[j], x, &w.rows[j]), &w.diagonal[j], &w.scratch)
	if int64(w.quotient.BitLen()) > w.fractionBits {
		return false
	}
	x.sum.Add(&x.sum, &w.quotient)
	words := w.scratch.Add(&w.quotient, &w.offset).Bits()
	for a := range x.planes {
		var word big.Word
		if a < len(words) {
			word = words[a]
		}
		x.planes[a] = append(x.planes[a], word)
	}
	return true
}

// loadEntry returns entry j of x, which is valid until the next call.
func (w *rowWorker) loadEntry(x *fixedRow, j int) *big.Int {
	for a, plane := range x.planes {
		w.words[a] = plane[j]
	}
	return w.quotient.Sub(w.product.SetBits(w.words[:w.wordCount]), &w.offset)
}

// choleskyPanelWidth is the number of rows of L that stay in the cache while other rows are reduced by them.
const choleskyPanelWidth = 32

// factorize sets L to the factor of S - shift I, and reports whether all pivots were positive.
func (c *Cholesky) factorize(al *BallAlgebra, s BallMatrix, shift ball.Ball) bool {
	n := len(s)
	c.rows, c.diagonal = make([]fixedRow, n), make([]big.Int, n)
	for i := range n {
		c.rows[i] = c.newRow(i)
	}
	var failed atomic.Bool
	extendRow := func(w *rowWorker, i, first, end int) {
		for j := first; j < end && !failed.Load(); j++ {
			if !w.substitute(&c.rows[i], s[i][j], c.exponents[i]) {
				failed.Store(true)
			}
		}
	}
	w, fixedShift := c.newWorker(), shift.Fixed(new(big.Int), 2*c.fractionBits)
	for first := 0; first < n && !failed.Load(); first += choleskyPanelWidth {
		end := min(first+choleskyPanelWidth, n)
		for i := first; i < end; i++ {
			extendRow(w, i, first, i)
			if failed.Load() || !al.Record(al.Ctx.Err()) {
				return false
			}
			pivot := w.computeRemainder(s[i][i], 2*c.exponents[i], &c.rows[i], &c.rows[i])
			if pivot.Sub(pivot, fixedShift).Sign() <= 0 {
				return false
			}
			c.diagonal[i].Sqrt(pivot)
		}
		al.forEachRow(n-end, choleskyPanelWidth*(2+end/32), func(i int) { extendRow(c.newWorker(), end+i, first, end) })
	}
	return al.Err == nil && !failed.Load()
}

// FactorizeCholesky factorizes the symmetric matrix that s contains, or returns nil if the precision is too low to prove it
// positive definite. lowerBound may be nil. Otherwise it is positive, and S - diag(lowerBound) must be known to be positive
// semidefinite, which saves the second factorization that bounds the eigenvalues.
func (al *BallAlgebra) FactorizeCholesky(s BallMatrix, lowerBound []*big.Rat) *Cholesky {
	n := len(s)
	c := &Cholesky{wordCount: int(al.Prec+63) / 64 * (64 / bits.UintSize), exponents: make([]int64, n)}
	c.fractionBits = int64(c.wordCount)*bits.UintSize - 1
	for i := range n {
		if sign, _ := s[i][i].Sign(); sign <= 0 || al.Err != nil {
			return nil
		}
		c.exponents[i] = (s[i][i].Magnitude() + 2) >> 1
	}
	c.roundingBits = 2 - c.fractionBits + int64(bits.Len(uint(n*c.wordCount)))
	dimensionBits, entryBits := int64(bits.Len(uint(n-1))), c.roundingBits
	for i, row := range s {
		scale, isFinite := measureRow(row[:i+1], c.exponents)
		if !isFinite {
			return nil
		}
		entryBits = max(entryBits, scale.radius-c.exponents[i])
	}
	residualBits := entryBits + 1 + dimensionBits // |R|
	if !c.factorize(al, s, ball.Ball{}) {
		return nil
	}
	eigenvalueBits, isProved := c.boundEigenvalues(al, s, lowerBound)
	// The eigenvalues of S, and of L L', are above 2^eigenvalueBits - 2 |R| >= mu = 2^(eigenvalueBits-1), and n eps <= 1/4.
	c.rootBits, c.inverseBits, c.deviationBits = (dimensionBits+1)/2, (2-eigenvalueBits)/2, residualBits-eigenvalueBits+1
	if !isProved || c.deviationBits+dimensionBits > -2 {
		return nil
	}
	return c
}

// boundEigenvalues returns an e such that the eigenvalues of S are at least 2^e - |R|. Without lowerBound, the proof is a
// factorization of S - 2^e I (Rump, Verification of positive definiteness, 2006).
func (c *Cholesky) boundEigenvalues(al *BallAlgebra, s BallMatrix, lowerBound []*big.Rat) (e int64, isProved bool) {
	if lowerBound != nil {
		for i, q := range lowerBound {
			e = min(e, int64(q.Num().BitLen()-q.Denom().BitLen()-1)-2*c.exponents[i])
		}
		return e, true
	}
	for i := range c.diagonal {
		e = min(e, 2*(int64(c.diagonal[i].BitLen())-c.fractionBits))
	}
	shifted := *c
	for margin := int64(bits.Len(uint(len(s)))) + 4; e-margin > -c.fractionBits; margin *= 2 {
		if shifted.factorize(al, s, ball.FromInt64(1).Scale(e-margin)) {
			return e - margin, true
		}
	}
	return 0, false
}

// Det returns det S = det(L)^2 det(I + E). The last factor is within 2 n eps of 1, because n eps <= 1/4.
func (c *Cholesky) Det(prec uint) ball.Ball {
	root := ball.FromInt64(1)
	for i := range c.diagonal {
		root = root.Mul(ball.New(&c.diagonal[i], nil, c.exponents[i]-c.fractionBits), prec)
	}
	return root.Mul(root, prec).AddRelativeError(ball.NewCenteredAtZero(c.deviationBits), float64(2*len(c.diagonal)))
}

// solveLower returns z, and exponents such that z is within 2^errorBits of (I + E)^-t L^-1 b 2^-scale in the 2-norm, for
// t = 1/2 and t = 1. The scale makes |L^-1 b| at most 1/2, so E adds at most eps. The residual adds its norm times |L^-1|.
func (w *rowWorker) solveLower(b []ball.Ball) (z fixedRow, scale, errorBits int64, ok bool) {
	s, ok := measureRow(b, w.exponents)
	z, scale = w.newRow(len(b)), s.magnitude+w.rootBits+w.inverseBits+1
	for j := 0; j < len(b) && ok; j++ {
		ok = w.substitute(&z, b[j], scale)
	}
	residualBits := max(w.roundingBits, s.radius-scale) + 1 + w.rootBits
	return z, scale, max(residualBits+w.inverseBits, w.deviationBits) + 1, ok
}

// mapRows returns the rows that solve writes, given the result of solveLower for each row of b. A zero row stays 0.
func (c *Cholesky) mapRows(al *BallAlgebra, b BallMatrix, solve func(w *rowWorker, out []ball.Ball, z *fixedRow, scale, errorBits int64),
) BallMatrix {
	n := len(c.rows)
	out := NewBallMatrix(len(b), n)
	al.forEachRow(len(b), n*(2+n/64), func(i int) {
		if !slices.ContainsFunc(b[i], func(x ball.Ball) bool { return !x.IsZero() }) {
			return
		}
		w := c.newWorker()
		if z, scale, errorBits, ok := w.solveLower(b[i]); ok {
			solve(w, out[i], &z, scale, errorBits)
		} else {
			out[i] = slices.Repeat([]ball.Ball{ball.Unbounded()}, n)
		}
	})
	return out
}

// Whiten returns F^-1 b for each row b, where F = L (I + E)^(1/2). The inner product of two results is b' S^-1 b.
func (c *Cholesky) Whiten(al *BallAlgebra, b BallMatrix) BallMatrix {
	return c.mapRows(al, b, func(w *rowWorker, out []ball.Ball, z *fixedRow, scale, errorBits int64) {
		errorBound := ball.NewCenteredAtZero(scale + errorBits)
		for j := range out {
			out[j] = ball.New(w.loadEntry(z, j), nil, scale-c.fractionBits).AddError(errorBound)
		}
	})
}

// Solve returns S^-1 b for each row b. The residual of the back substitution is smaller than the error of z, so the error of
// the result is at most twice that error times |L^-1|.
func (c *Cholesky) Solve(al *BallAlgebra, b BallMatrix) BallMatrix {
	return c.mapRows(al, b, func(w *rowWorker, out []ball.Ball, z *fixedRow, scale, errorBits int64) {
		remainders := make([]big.Int, len(out))
		for j := range out {
			remainders[j].Lsh(w.loadEntry(z, j), uint(c.fractionBits))
		}
		for i := len(out) - 1; i >= 0; i-- {
			x := remainders[i].Quo(&remainders[i], &c.diagonal[i])
			for j := range i {
				remainders[j].Sub(&remainders[j], w.scratch.Mul(x, w.loadEntry(&c.rows[i], j)))
			}
			out[i] = ball.New(x, nil, -c.fractionBits).AddError(ball.NewCenteredAtZero(errorBits + 1 + c.inverseBits)).Scale(scale - c.exponents[i])
		}
	})
}
