package modelfile

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
	"github.com/exactmc/exactmc/internal/task"
)

// A jsonDecoder adds line numbers, progress reports and type checks to a jsontext.Decoder.
type jsonDecoder struct {
	*jsontext.Decoder
	ctx            context.Context
	text           string
	countedOffset  int   // the length of the prefix of text that lineFeedCount covers
	lineFeedCount  int   // in that prefix
	reportedOffset int64 // at the last progress report
}

// progressIntervalBytes is the input length between two progress reports.
const progressIntervalBytes = 1 << 18

func newJSONDecoder(ctx context.Context, text string) *jsonDecoder {
	return &jsonDecoder{Decoder: jsontext.NewDecoder(strings.NewReader(text)), ctx: ctx, text: text}
}

// lineNumber returns the line of the last token read.
func (d *jsonDecoder) lineNumber() int {
	offset := int(d.InputOffset())
	d.lineFeedCount += strings.Count(d.text[d.countedOffset:offset], "\n")
	d.countedOffset = offset
	return d.lineFeedCount + 1
}

// locateError adds the line number to err, and converts a syntax error to ErrInvalid.
func (d *jsonDecoder) locateError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return repair.AtLine(1+strings.Count(strings.TrimRight(d.text, "\n"), "\n"), errs.Invalid("the file is truncated"))
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return repair.AtLine(d.lineNumber(), err)
	}
	err = errs.Invalid("the file is not JSON: %v", syntax.Err)
	if errors.Is(syntax, jsontext.ErrDuplicateName) {
		err = errs.Invalid("the key %.40q occurs twice", syntax.JSONPointer.LastToken())
	}
	return repair.AtLine(1+strings.Count(d.text[:syntax.ByteOffset], "\n"), err)
}

// expectKind returns an error that quotes the next value, unless that has the given kind.
func (d *jsonDecoder) expectKind(kind jsontext.Kind, subject, expected string) error {
	if d.PeekKind() == kind {
		return nil
	}
	value, err := d.ReadValue()
	if err != nil {
		return err
	}
	return errs.Invalid("%s is %.40s; must be %s", subject, value, expected)
}

// readArray calls readElement for each element of the next value, and returns the element count.
func (d *jsonDecoder) readArray(subject string, readElement func(index int) error) (int, error) {
	if err := d.expectKind('[', subject, "an array"); err != nil {
		return 0, err
	}
	return d.readContainer(']', readElement)
}

// readObject calls readValue for each member of the next value, in the file's order.
func (d *jsonDecoder) readObject(subject string, readValue func(key string) error) error {
	if err := d.expectKind('{', subject, "an object"); err != nil {
		return err
	}
	_, err := d.readContainer('}', func(int) error {
		key, err := d.ReadToken()
		if err != nil {
			return err
		}
		return readValue(key.String())
	})
	return err
}

func (d *jsonDecoder) readContainer(closing jsontext.Kind, readElement func(index int) error) (count int, err error) {
	if _, err := d.ReadToken(); err != nil {
		return 0, err
	}
	for ; d.PeekKind() != closing; count++ {
		if err := readElement(count); err != nil {
			return 0, err
		}
		if offset := d.InputOffset(); offset-d.reportedOffset >= progressIntervalBytes {
			d.reportedOffset = offset
			if err := task.ReportProgress(d.ctx, "reading numbers", offset, int64(len(d.text))); err != nil {
				return 0, err
			}
		}
	}
	_, err = d.ReadToken()
	return count, err
}

func (d *jsonDecoder) readString(subject string) (string, error) {
	if err := d.expectKind('"', subject, "a string"); err != nil {
		return "", err
	}
	token, err := d.ReadToken()
	if err != nil {
		return "", err
	}
	return token.String(), nil
}

// readLiteral returns the contents of a string, or the source text of any other value, for a number parser.
func (d *jsonDecoder) readLiteral() (string, error) {
	value, err := d.ReadValue()
	if err != nil {
		return "", err
	}
	if value.Kind() == '"' {
		var buffer [64]byte
		unquoted, err := jsontext.AppendUnquote(buffer[:0], value)
		return strings.TrimSpace(string(unquoted)), err
	}
	end := int(d.InputOffset())
	return d.text[end-len(value) : end], nil // a substring needs no allocation
}
