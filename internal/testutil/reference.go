package testutil

import (
	"math/big"
	"slices"
)

// Zeros returns a matrix of zeros.
func Zeros(rows, cols int) [][]*big.Rat {
	m := make([][]*big.Rat, rows)
	for i := range m {
		m[i] = make([]*big.Rat, cols)
		for j := range m[i] {
			m[i][j] = new(big.Rat)
		}
	}
	return m
}

// Identity returns the identity matrix.
func Identity(n int) [][]*big.Rat {
	m := Zeros(n, n)
	for i := range m {
		m[i][i].SetInt64(1)
	}
	return m
}

// Normalize divides v by its sum in place, and returns it.
func Normalize(v []*big.Rat) []*big.Rat {
	sum := new(big.Rat)
	for _, q := range v {
		sum.Add(sum, q)
	}
	for _, q := range v {
		q.Quo(q, sum)
	}
	return v
}

// Dot returns the inner product.
func Dot(v, w []*big.Rat) *big.Rat {
	sum := new(big.Rat)
	for i := range v {
		sum.Add(sum, new(big.Rat).Mul(v[i], w[i]))
	}
	return sum
}

// MulVec returns the matrix a times the column v.
func MulVec(a [][]*big.Rat, v []*big.Rat) []*big.Rat {
	out := make([]*big.Rat, len(a))
	for i, row := range a {
		out[i] = Dot(row, v)
	}
	return out
}

// Transpose returns the transpose, sharing a's entries.
func Transpose(a [][]*big.Rat) [][]*big.Rat {
	t := make([][]*big.Rat, len(a[0]))
	for _, row := range a {
		for j, q := range row {
			t[j] = append(t[j], q)
		}
	}
	return t
}

// Mul returns the product a b.
func Mul(a, b [][]*big.Rat) [][]*big.Rat {
	columns := Transpose(b)
	out := make([][]*big.Rat, len(a))
	for i, row := range a {
		out[i] = MulVec(columns, row)
	}
	return out
}

// AddScaled returns a + s b.
func AddScaled(a [][]*big.Rat, s *big.Rat, b [][]*big.Rat) [][]*big.Rat {
	out := Zeros(len(a), len(a[0]))
	for i, row := range out {
		for j, q := range row {
			q.Add(a[i][j], q.Mul(s, b[i][j]))
		}
	}
	return out
}

// Inverse returns the inverse of a, or nil if it has none, and its determinant.
func Inverse(a [][]*big.Rat) (inverse [][]*big.Rat, det *big.Rat) {
	n := len(a)
	rows := Identity(n)
	for i := range rows {
		rows[i] = slices.Concat(a[i], rows[i])
	}
	det = big.NewRat(1, 1)
	for k := range n {
		p := k + slices.IndexFunc(rows[k:], func(row []*big.Rat) bool { return row[k].Sign() != 0 })
		if p < k {
			return nil, new(big.Rat)
		}
		if p != k {
			rows[p], rows[k] = rows[k], rows[p]
			det.Neg(det)
		}
		det.Mul(det, rows[k][k])
		pivot := AddScaled(Zeros(1, 2*n), new(big.Rat).Inv(rows[k][k]), rows[k:k+1])
		for i := range rows {
			rows[i] = AddScaled(rows[i:i+1], new(big.Rat).Neg(rows[i][k]), pivot)[0]
		}
		rows[k] = pivot[0]
	}
	for i := range rows {
		rows[i] = rows[i][n:]
	}
	return rows, det
}
