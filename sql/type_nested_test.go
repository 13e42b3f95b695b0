package sql

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func listOfStruct(field string) Type {
	return ArrayOf(StructOf([]StructField{{Name: field, Type: Int.Type()}}))
}

func TestTypesThatNobodyHoldsAreForgotten(t *testing.T) {
	kept := listOfStruct("kept")
	for i := range 1000 {
		listOfStruct(fmt.Sprint("passing", i))
	}
	passing := func() (n int) {
		for name := range interned.Range {
			n += strings.Count(name.(string), "passing")
		}
		return n
	}
	for tries := 0; passing() > 0; tries++ { // cleanups run on a goroutine of their own
		if runtime.GC(); tries == 1000 {
			t.Fatalf("%d are still held", passing())
		}
	}
	if listOfStruct("kept") != kept {
		t.Error("a type that is in use no longer equals itself")
	}
}

func TestTypesAreEqualWhileOthersAreCollected(t *testing.T) {
	var makers sync.WaitGroup
	for range 4 {
		makers.Go(func() {
			for i := range 2000 {
				name := fmt.Sprint("f", i%7)
				first := listOfStruct(name)
				if i%200 == 0 {
					runtime.GC()
				}
				if first != listOfStruct(name) || first.Element().Fields()[0].Name != name {
					t.Errorf("got %s for %s", first, name)
					return
				}
			}
		})
	}
	makers.Wait()
}
