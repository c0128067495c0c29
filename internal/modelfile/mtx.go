package modelfile

import (
	"cmp"
	"io"
	"strings"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

type mtxReader struct {
	*lineScanner
	*Contents
	symmetric     bool
	declaredCount int
	i, j          int // in an array, the indices of the next entry
}

// ReadMatrixMarket reads a real or integer matrix in the Matrix Market exchange format.
func ReadMatrixMarket(text io.Reader) (*Contents, error) {
	r := mtxReader{lineScanner: newLineScanner(text), Contents: new(Contents)}
	if !r.scanContentLine("\n") {
		return nil, r.errorAtEnd(newEmptyError())
	}
	if err := r.parseBanner(); err != nil {
		return nil, r.errorAtLine(err)
	}
	if !r.scanContentLine("%") {
		return nil, r.errorAtEnd(errs.Invalid("the file is truncated before its sizes"))
	}
	if err := r.parseHeader(); err != nil {
		return nil, r.errorAtLine(err)
	}
	found := 0
	for r.scanContentLine("%") {
		if found++; found > r.declaredCount {
			break
		}
		if err := r.parseEntry(); err != nil {
			return nil, r.errorAtLine(err)
		}
	}
	return r.Contents, r.errorAtEnd(checkCount("entries", r.declaredCount, found))
}

func (r *mtxReader) parseBanner() error {
	words := strings.Fields(strings.ToLower(r.Text))
	switch {
	case len(words) != 5 || strings.TrimLeft(words[0], "%") != "matrixmarket":
		return errs.Invalid("%.60q is not a banner such as %%%%MatrixMarket matrix coordinate real general", r.Text)
	case words[1] != "matrix" || words[2] != "coordinate" && words[2] != "array":
		return errs.Invalid("the file holds a %.20s %.20s: expected matrix coordinate or matrix array", words[1], words[2])
	case words[3] != "real" && words[3] != "double" && words[3] != "integer" && words[3] != "unsigned-integer":
		return errs.Invalid("a %.20s matrix is not a kernel: expected real or integer entries", words[3])
	case words[4] != "general" && words[4] != "symmetric":
		return errs.Invalid("a %.20s matrix is not a kernel: expected general or symmetric", words[4])
	}
	r.Dense, r.symmetric = words[2] == "array", words[4] == "symmetric"
	return nil
}

func (r *mtxReader) parseHeader() (err error) {
	words := strings.Fields(r.Text)
	if r.Dense {
		words = append(words, "0")
	}
	if len(words) != 3 {
		return errs.Invalid("%.40q should be the counts of rows and columns, and of entries unless the matrix is an array", r.Text)
	}
	if r.States, r.declaredCount, err = parseSizes(words[0], words[2]); err != nil {
		return err
	}
	switch columns, _ := parseUnsigned(words[1]); {
	case columns != int64(r.States):
		return errs.Invalid("%d rows and %.20s columns: the matrix is not square", r.States, words[1])
	case r.Dense && r.States > limit.DenseDimension:
		return errs.TooLarge("an array of %d rows, and the limit is %d", r.States, limit.DenseDimension)
	case r.Dense && r.symmetric:
		r.declaredCount = r.States * (r.States + 1) / 2
	case r.Dense:
		r.declaredCount = r.States * r.States
	}
	return nil
}

func (r *mtxReader) parseEntry() error {
	i, j, value := r.i, r.j, r.Text
	if r.Dense {
		if r.i++; r.i == r.States {
			if r.i, r.j = 0, r.j+1; r.symmetric {
				r.i = r.j
			}
		}
	} else {
		row, rest := cutField(r.Text)
		column, rest := cutField(rest)
		if value = rest; value == "" {
			return errs.Invalid("%.40q is truncated: expected a row, a column and an entry", r.Text)
		}
		var rowErr, columnErr error
		i, rowErr = parseState(row, 1, r.States)
		j, columnErr = parseState(column, 1, r.States)
		if err := cmp.Or(rowErr, columnErr); err != nil {
			return err
		}
	}
	x, isNegative, err := rational.Scan(value)
	switch {
	case err != nil:
		return err
	case r.symmetric && i < j:
		return errs.Invalid("row %d and column %d is above the diagonal, and a symmetric file holds the lower triangle only", i+1, j+1)
	case r.symmetric && i > j:
		err = r.AddSigned(j, i, x, isNegative, r.Number)
	}
	return cmp.Or(err, r.AddSigned(i, j, x, isNegative, r.Number))
}
