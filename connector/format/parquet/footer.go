package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/streamsql/streamsql/sql"
)

// maxPaths bounds the full names of a file's fields together, and with that how deeply they nest.
const maxPaths = 64 << 20

// checkSchema comes before the library reads a footer. That makes room for as many fields as a
// group claims, and spells out the path of each, and a lack of memory is no panic to recover from.
func checkSchema(r io.ReaderAt, size int64) error {
	const tailBytes = 8
	var tail [tailBytes]byte
	if _, err := io.ReadFull(io.NewSectionReader(r, size-tailBytes, tailBytes), tail[:]); err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if length > min(size-tailBytes, maxAllocation) {
		return errors.New("the length of its footer is wrong")
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(io.NewSectionReader(r, size-tailBytes-length, length), data); err != nil {
		return err
	}
	footer := another(metadata.FileMetaData{}.FileMetaData)
	if err := footer.Read(context.Background(), thriftOf(bytes.NewBuffer(data))); err != nil {
		return err
	}
	// The fields are listed depth first. Each that has yet to come has its parent's path on the stack.
	parents, paths := []int{0}, 0
	for i, field := range footer.Schema {
		children := int(field.GetNumChildren())
		if len(parents) == 0 {
			break
		} else if children < 0 || children > len(footer.Schema)-i-len(parents) {
			return errors.New("a group has fewer fields than it claims")
		}
		path := parents[len(parents)-1] + len(field.Name) + 1
		if paths += path; paths > maxPaths {
			return sql.Errorf(sql.ProgramLimitExceeded, "the full names of the Parquet file's fields have more than %d MiB", maxPaths>>20)
		}
		parents = parents[:len(parents)-1]
		for range children {
			parents = append(parents, path)
		}
	}
	return nil
}

// another returns a new value of a type that the library does not export.
func another[T any](*T) *T { return new(T) }

func thriftOf(data *bytes.Buffer) thrift.TProtocol {
	return thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: data}, nil)
}
