package repair

import (
	"cmp"
	"math/big"
	"slices"
	"sync"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/task"
)

// A change is the absolute change num/den to the entry (from, to).
type change struct {
	from, to int
	num, den big.Int
}

// updateMax sets c to the larger of c and d, or to the one in the earlier row if they are equal. s is scratch space.
func (c *change) updateMax(d *change, s *scaledRow) {
	order := d.num.Sign()
	if c.num.Sign() != 0 && order != 0 {
		order = cmp.Or(s.a.Mul(&d.num, &c.den).Cmp(s.b.Mul(&c.num, &d.den)), c.from-d.from)
	}
	if order > 0 {
		c.from, c.to = d.from, d.to
		c.num.Set(&d.num)
		c.den.Set(&d.den)
	}
}

// computeReport computes the exact difference between m and the numbers as written.
func (r *groupedTable) computeReport(m *sparse.CSR, step Step) (Report, error) {
	report := Report{Step: step, Largest: new(big.Rat), Loops: r.loops}
	report.Percentages, report.Float32, report.Residues = r.isPercent, r.isFloat32, len(r.residues)
	exactStep := AsWritten
	if r.isPercent || len(r.residues)+len(r.Dropped) > 0 {
		exactStep = Converted
	}
	if step == AsWritten {
		if report.Step = exactStep; len(r.residues) == 0 {
			return report, nil
		}
	}
	residuesByRow := map[int][]residue{}
	for _, x := range r.residues {
		from := int(r.entries.at(x.entryIndex).from)
		residuesByRow[from] = append(residuesByRow[from], x)
	}
	var mu sync.Mutex
	var largest change
	var firstErr error
	err := task.ParallelFor(r.ctx, r.States, task.ChunkSize(r.estimateRowCost()/8), func(lo, hi int) {
		c := rowComparer{groupedTable: r, m: m, scaled: step == Rescaled || step == Counted}
		var err error
		for i := lo; i < hi && err == nil; i++ {
			err = c.compareRow(i, residuesByRow[i])
		}
		mu.Lock()
		defer mu.Unlock()
		largest.updateMax(&c.largest, &c.scaledRow)
		report.Rows += c.changed
		firstErr = cmp.Or(firstErr, err)
	})
	if err := cmp.Or(err, firstErr); err != nil {
		return Report{}, err
	}
	if report.Rows == 0 {
		report.Step = exactStep
		return report, nil
	}
	report.From, report.To = largest.from, largest.to
	report.Largest, err = rational.Reduce(r.ctx, &largest.num, &largest.den)
	return report, err
}

type rowComparer struct {
	*groupedTable
	scaledRow
	m            *sparse.CSR
	written      []big.Int // by edge of the row
	row, largest change
	changed      int
	scaled       bool // each row was divided by its sum
}

func (c *rowComparer) compareRow(i int, residues []residue) error {
	lo, hi := c.m.Edges(i)
	c.written = slices.Grow(c.written[:0], hi-lo)[:hi-lo]
	for k := range c.written {
		c.written[k].SetInt64(0)
	}
	// No step maps a positive entry to 0, so each has its edge.
	err := c.sumRow(&c.scaledRow, &c.numbers, i, func(to int, weight *big.Int) {
		e, _ := c.m.Find(i, to)
		c.written[e-lo].Add(&c.written[e-lo], weight)
	})
	if err != nil {
		return err
	}
	den := c.m.Dens().At(i, &c.sum)
	c.row.num.SetInt64(0)
	first, end := lo, hi
	if c.scaled { // the largest entry then has the largest change
		for e := lo; e < hi; e++ {
			if c.written[e-lo].Cmp(&c.written[first-lo]) > 0 {
				first = e
			}
		}
		end = first + 1
	}
	for e := first; e < end; e++ {
		if den.BitLen() > 256 && c.ctx.Err() != nil {
			return c.ctx.Err()
		}
		c.a.Mul(&c.written[e-lo], den)
		c.b.Mul(c.m.Nums().At(e, &c.weight), &c.den)
		if c.a.Sub(&c.a, &c.b).CmpAbs(&c.row.num) > 0 {
			c.row.from, c.row.to = i, c.m.Target(e)
			c.row.num.Abs(&c.a)
		}
	}
	c.row.den.Mul(den, &c.den)
	for _, x := range residues {
		zeroed, magnitude := change{from: i, to: int(c.entries.at(x.entryIndex).to)}, x.magnitude.Rat()
		zeroed.num.Set(magnitude.Num())
		zeroed.den.Set(magnitude.Denom())
		if c.isPercent {
			zeroed.den.Mul(&zeroed.den, rational.PowerOfTen(2))
		}
		c.row.updateMax(&zeroed, &c.scaledRow)
	}
	c.changed += c.row.num.Sign()
	c.largest.updateMax(&c.row, &c.scaledRow)
	return nil
}
