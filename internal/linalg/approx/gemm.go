package approx

import (
	"context"
	"sync"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/task"
)

// A Dense is a view of a row-major matrix: entry (i, j) is Data[i*Stride+j].
type Dense struct {
	Rows, Columns, Stride int
	Data                  []float64
}

// NewDense allocates a zero matrix.
func NewDense(rows, columns int) Dense {
	return Dense{rows, columns, columns, MakeLarge[float64](rows * columns)}
}

// Row returns row i, which shares m's storage.
func (m Dense) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Columns] }

// Slice returns the view of rows rowLo <= i < rowHi and columns columnLo <= j < columnHi.
func (m Dense) Slice(rowLo, rowHi, columnLo, columnHi int) Dense {
	return Dense{rowHi - rowLo, columnHi - columnLo, m.Stride, m.Data[min(rowLo*m.Stride+columnLo, len(m.Data)):]}
}

// The blocking of Goto and van de Geijn (2008), set by BenchmarkAddProduct: a packed block of b stays in the L2 cache,
// and a strip of a, whose rows are contiguous already, in L1.
const (
	packedEntries     = 1 << 15
	maxBlockTerms     = 256
	maxUnpackedRows   = 2 * limb.TileRows // with so few rows of a, packing b costs more than it saves
	maxUnpackedSpan   = 1 << 12           // a b that spans so few entries stays in L1
	maxTaskRows       = 80 * limb.TileRows
	minParallelVolume = 1 << 20 // multiplications
)

var packedBlocks = sync.Pool{New: func() any { return new([packedEntries]float64) }}

// AddProduct adds a b to c, on all cores. c must not overlap a or b. Each entry is a sum of its a.Columns + 1 terms in
// an unspecified order, with or without fused multiply-adds. After an error, c is unspecified.
func AddProduct(ctx context.Context, c, a, b Dense) error {
	if float64(c.Rows)*float64(c.Columns)*float64(a.Columns) < minParallelVolume {
		AddProductSerial(c, a, b)
		return ctx.Err()
	}
	taskRows := splitEvenly(c.Rows, min(maxTaskRows, max(c.Rows/2, 16*limb.TileRows)), limb.TileRows)
	taskColumns := splitEvenly(c.Columns, min(getBlockColumns(a.Columns), max(c.Columns/2, 8*limb.TileColumns)), limb.TileColumns)
	columnTasks := (c.Columns + taskColumns - 1) / taskColumns
	return task.ParallelFor(ctx, (c.Rows+taskRows-1)/taskRows*columnTasks, 1, func(lo, hi int) {
		for index := lo; index < hi; index++ {
			i, j := index/columnTasks*taskRows, index%columnTasks*taskColumns
			iEnd, jEnd := min(i+taskRows, c.Rows), min(j+taskColumns, c.Columns)
			AddProductSerial(c.Slice(i, iEnd, j, jEnd), a.Slice(i, iEnd, 0, a.Columns), b.Slice(0, b.Rows, j, jEnd))
		}
	})
}

// splitEvenly returns the length, a multiple of unit, that splits n into equal parts of at most about maxLength.
func splitEvenly(n, maxLength, unit int) int {
	partCount := (n + maxLength - 1) / maxLength
	return ((n+partCount-1)/partCount + unit - 1) / unit * unit
}

// getBlockColumns returns the number of columns in a packed block of a matrix with termCount rows.
func getBlockColumns(termCount int) int {
	return packedEntries / min(termCount, maxBlockTerms) / limb.TileColumns * limb.TileColumns
}

// AddProductSerial is AddProduct on the calling goroutine.
func AddProductSerial(c, a, b Dense) {
	if c.Rows == 0 || c.Columns == 0 || a.Columns == 0 {
		return
	}
	shape := limb.StripShape{
		Columns: c.Columns, Terms: a.Columns, CStride: c.Stride, AStride: a.Stride, BStride: b.Stride, PanelStride: limb.TileColumns,
	}
	if b.Rows*b.Stride <= maxUnpackedSpan || c.Rows <= maxUnpackedRows && b.Rows <= maxBlockTerms {
		addStrips(c.Data, a.Data, b.Data, c.Rows, &shape)
		return
	}
	packed := packedBlocks.Get().(*[packedEntries]float64)
	defer packedBlocks.Put(packed)
	blockTerms := splitEvenly(a.Columns, maxBlockTerms, 1)
	blockColumns := getBlockColumns(blockTerms)
	for j := 0; j < c.Columns; j += blockColumns {
		for k := 0; k < a.Columns; k += blockTerms {
			shape.Columns, shape.Terms = min(blockColumns, c.Columns-j), min(blockTerms, a.Columns-k)
			shape.BStride, shape.PanelStride = limb.TileColumns, limb.TileColumns*shape.Terms
			packPanels(packed[:], b.Slice(k, k+shape.Terms, j, j+shape.Columns))
			addStrips(c.Data[j:], a.Data[k:], packed[:], c.Rows, &shape)
		}
	}
}

func addStrips(c, a, b []float64, rowCount int, shape *limb.StripShape) {
	for i := 0; i < rowCount; i += limb.TileRows {
		shape.Rows = min(limb.TileRows, rowCount-i)
		limb.AddStrip(c[i*shape.CStride:], a[i*shape.AStride:], b, shape)
	}
}

// packPanels copies each panel of TileColumns columns of b to a contiguous range of packed.
func packPanels(packed []float64, b Dense) {
	const width = limb.TileColumns
	for k := range b.Rows {
		row, offset := b.Row(k), k*width
		for ; len(row) >= width; row, offset = row[width:], offset+width*b.Rows {
			values := [width]float64(row) // a copy through a local needs no call of memmove
			*(*[width]float64)(packed[offset:]) = values
		}
		if len(row) > 0 {
			copy(packed[offset:], row)
		}
	}
}
