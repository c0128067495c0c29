package samplercheck

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"

	"github.com/exactmc/exactmc/internal/errs"
)

// maxValueDepth bounds the nesting of a state, and so ends the traversal of a cyclic one.
const maxValueDepth = 64

// AppendValue appends a text that is equal for two values of one type just when their contents are. It follows pointers, and
// does not distinguish a nil slice or map from an empty one, -0 from 0, or one NaN from another.
func AppendValue[S any](text []byte, value S) ([]byte, error) {
	return appendValue(text, reflect.ValueOf(&value).Elem(), 0)
}

func appendValue(text []byte, v reflect.Value, depth int) (_ []byte, err error) {
	switch kind := v.Kind(); {
	case depth > maxValueDepth:
		return nil, errs.Invalid("a state is cyclic, or nested deeper than %d levels", maxValueDepth)
	case v.CanInt():
		return strconv.AppendInt(text, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(text, v.Uint(), 10), nil
	case v.CanFloat():
		return strconv.AppendFloat(text, v.Float()+0, 'g', -1, v.Type().Bits()), nil // adding 0 converts -0 to 0
	case v.CanComplex():
		return append(text, strconv.FormatComplex(v.Complex()+0, 'g', -1, v.Type().Bits())...), nil
	case kind == reflect.Bool:
		return strconv.AppendBool(text, v.Bool()), nil
	case kind == reflect.String:
		return strconv.AppendQuote(text, v.String()), nil
	case kind == reflect.Slice || kind == reflect.Array:
		return appendList(append(text, '['), v.Len(), v.Index, ']', depth)
	case kind == reflect.Struct:
		return appendList(append(text, '{'), v.NumField(), v.Field, '}', depth)
	case kind == reflect.Map:
		var entries [][]byte
		for key, element := range v.Seq2() {
			entry, err := appendValue(nil, key, depth+1)
			if err == nil {
				entry, err = appendValue(append(entry, ':'), element, depth+1)
			}
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
		slices.SortFunc(entries, bytes.Compare)
		return append(append(append(text, "map["...), bytes.Join(entries, []byte(" "))...), ']'), nil
	case kind != reflect.Pointer && kind != reflect.Interface:
		return nil, errs.Invalid("a state contains a %s, which cannot be compared or copied", v.Type())
	case v.IsNil():
		return append(text, "nil"...), nil
	case kind == reflect.Pointer:
		return appendValue(append(text, '&'), v.Elem(), depth+1)
	}
	text, err = appendValue(append(append(text, v.Elem().Type().String()...), '('), v.Elem(), depth+1)
	return append(text, ')'), err
}

func appendList(text []byte, count int, getElement func(int) reflect.Value, closing byte, depth int) (_ []byte, err error) {
	for i := range count {
		if i > 0 {
			text = append(text, ' ')
		}
		if text, err = appendValue(text, getElement(i), depth+1); err != nil {
			return nil, err
		}
	}
	return append(text, closing), nil
}

// CloneValue returns a deep copy of a value that AppendValue accepts.
func CloneValue[S any](value S) S {
	cloneReferences(reflect.ValueOf(&value).Elem())
	return value
}

// cloneReferences replaces each slice, map and pointer in the addressable value v by a copy.
func cloneReferences(v reflect.Value) {
	cloneInto := func(source reflect.Value) reflect.Value {
		clone := reflect.New(source.Type()).Elem()
		clone.Set(source)
		cloneReferences(clone)
		return clone
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			cloneReferences(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()) // settable, even if unexported
		}
	case kind == reflect.Array || kind == reflect.Slice && !v.IsNil():
		if kind == reflect.Slice {
			clone := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
			reflect.Copy(clone, v)
			v.Set(clone)
		}
		for i := range v.Len() {
			cloneReferences(v.Index(i))
		}
	case kind == reflect.Map && !v.IsNil():
		clone := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, element := range v.Seq2() {
			clone.SetMapIndex(key, cloneInto(element))
		}
		v.Set(clone)
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(cloneInto(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		v.Set(cloneInto(v.Elem()))
	}
}
