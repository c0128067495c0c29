package kernelio

import (
	"context"
	"reflect"
	"slices"
	"strconv"

	"golang.org/x/text/encoding"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/modelfile/csvtable"
)

// An Option changes how a file is read. Only [WithContext] and [Decimals] apply to writing.
type Option func(*settings) error

type settings struct {
	ctx      context.Context
	reading  csvtable.Options  // includes the repair options
	charset  encoding.Encoding // nil for UTF-8
	decimals bool              // in writing
}

func applyOptions(opts []Option) (*settings, error) {
	s := &settings{ctx: context.Background()}
	for _, opt := range opts {
		if opt == nil {
			return nil, errs.Invalid("an option is nil")
		}
		if err := opt(s); err != nil {
			return nil, err
		}
	}
	if s.reading.Strict && (s.reading.Counts || s.reading.Miss != nil) {
		return nil, errs.Invalid("Strict repairs nothing, so it cannot be combined with Counts or AllowMiss")
	}
	if s.reading.Transpose && s.reading.SourceRows {
		return nil, errs.Invalid("Transpose and SourceRows state opposite directions; pass one")
	}
	if s.reading.EdgeColumns != nil && s.reading.Layout > csvtable.EdgeList {
		return nil, errs.Invalid("EdgeColumns cannot be combined with a matrix Layout")
	}
	return s, s.ctx.Err()
}

// hasReadingOption reports whether s has an option that writers reject. Strict and AddAbsorbingStates are harmless there.
func (s *settings) hasReadingOption() bool {
	reading := s.reading
	reading.Strict, reading.AddAbsorbingStates = false, false
	return s.charset != nil || !reflect.ValueOf(reading).IsZero()
}

// Strict rejects a file unless each row sums to exactly 1, as written or with float64 printouts read as their
// shortest decimals.
func Strict() Option { return func(s *settings) error { s.reading.Strict = true; return nil } }

// Transpose reads a file whose columns sum to 1: the entry in row i and column j is the transition from j to i.
func Transpose() Option { return func(s *settings) error { s.reading.Transpose = true; return nil } }

// Counts reads the entries as counts or weights, and divides each row by its sum. It rejects entries that may be the rates of a
// continuous-time chain: a negative diagonal, a heading such as "rate", or a .tra file that does not state its model type.
func Counts() Option { return func(s *settings) error { s.reading.Counts = true; return nil } }

// AddAbsorbingStates makes each state that has no row, or a row of zeros, absorbing. Without it such a state is an
// error, because a truncated file looks the same. [Repair] counts the added self-loops in Loops.
func AddAbsorbingStates() Option {
	return func(s *settings) error { s.reading.AddAbsorbingStates = true; return nil }
}

// DropStates removes the named states, such as the column NR of a rating table, and divides each remaining row by its sum,
// as [kernel.DropStates] does. Row sums are checked first, and a dropped state needs no row. States with no names are named
// by their indices, from "0". A model with labels or rewards, and so any PRISM or DRN file, is an error.
func DropStates(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) error {
		if s.reading.Dropped == nil {
			s.reading.Dropped = map[string]bool{}
		}
		for _, name := range names {
			s.reading.Dropped[name] = true
		}
		return nil
	}
}

// Encoding states the character encoding of a file that has no byte order mark. The default is UTF-8.
// Excel's plain CSV on a Western Windows is charmap.Windows1252, from golang.org/x/text/encoding/charmap.
func Encoding(charset encoding.Encoding) Option {
	return func(s *settings) error {
		if charset == nil {
			return errs.Invalid("Encoding: charset is nil")
		}
		s.charset = charset
		return nil
	}
}

// AllowMiss sets the row-sum tolerance: each sum may differ from 1 by up to miss, where 0 <= miss < 1. miss is read as
// its shortest decimal: 0.01 accepts three times 0.33, or three times 33 in a table of percentages.
func AllowMiss(miss float64) Option {
	return func(s *settings) (err error) {
		if !(0 <= miss && miss < 1) {
			return errs.Invalid("AllowMiss(%v): must be at least 0 and less than 1", miss)
		}
		s.reading.Miss, err = rational.Parse(strconv.FormatFloat(miss, 'e', -1, 64))
		return err
	}
}

// WithContext stops the call when ctx ends, and reports progress to it (see exactmc.WithProgress).
// It cannot interrupt a reader or writer that blocks.
func WithContext(ctx context.Context) Option {
	return func(s *settings) error {
		if ctx == nil {
			return errs.Invalid("the context is nil")
		}
		s.ctx = ctx
		return nil
	}
}

// A TableLayout is an arrangement of a CSV or TSV table, for [Layout].
type TableLayout int

// The table layouts.
const (
	EdgeList            = TableLayout(csvtable.EdgeList)            // one transition a row: source, target and value
	BareMatrix          = TableLayout(csvtable.BareMatrix)          // entries only
	MatrixWithHeader    = TableLayout(csvtable.MatrixWithHeader)    // names in the first row
	MatrixWithRowNames  = TableLayout(csvtable.MatrixWithRowNames)  // names in the first column
	MatrixWithBothNames = TableLayout(csvtable.MatrixWithBothNames) // names in both, with or without a corner cell
)

// Layout states the layout of a CSV or TSV table, which is otherwise detected. A table that does not fit it is an error.
func Layout(layout TableLayout) Option {
	return func(s *settings) error {
		if layout < EdgeList || layout > MatrixWithBothNames {
			return errs.Invalid("Layout(%d): must be one of the TableLayout constants", layout)
		}
		s.reading.Layout = csvtable.Layout(layout)
		return nil
	}
}

// EdgeColumns reads a CSV or TSV table as an edge list whose columns have exactly these headings. Other columns are ignored.
func EdgeColumns(source, target, value string) Option {
	return func(s *settings) error {
		if source == target || source == value || target == value {
			return errs.Invalid("EdgeColumns(%q, %q, %q): the headings must be distinct", source, target, value)
		}
		s.reading.EdgeColumns = &[3]string{source, target, value}
		return nil
	}
}

// SourceRows states that each row of a CSV or TSV matrix is the state that a transition leaves, whatever its labels
// suggest. It is the opposite of [Transpose].
func SourceRows() Option { return func(s *settings) error { s.reading.SourceRows = true; return nil } }

// DecimalMark states the decimal mark of a CSV or TSV table, '.' or ','. The other character is then a thousands separator.
func DecimalMark(mark rune) Option {
	return func(s *settings) error {
		if mark != '.' && mark != ',' {
			return errs.Invalid("DecimalMark(%q): must be '.' or ','", mark)
		}
		s.reading.DecimalMark = mark
		return nil
	}
}

// ExactNames states that names in a table or in nested JSON that differ only in case, spacing, punctuation or markup are distinct.
// Without it they are an error under [Counts] and [AddAbsorbingStates], where no row sum reveals a typing error.
func ExactNames() Option { return func(s *settings) error { s.reading.ExactNames = true; return nil } }

// Decimals makes [Write] and [WriteFile] write no fractions, for programs that cannot parse them, such as PRISM outside
// its exact mode. A number with no exact decimal of at most 15 places is rounded to the nearest float64, so the file
// may not read back exactly. A number outside the range of normal float64 values is an error. DOT is not affected.
func Decimals() Option { return func(s *settings) error { s.decimals = true; return nil } }
