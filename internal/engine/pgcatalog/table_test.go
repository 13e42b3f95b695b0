package pgcatalog

import (
	"testing"

	"github.com/streamsql/streamsql/internal/pgformat"
	"github.com/streamsql/streamsql/sql"
)

// sample has an object of every kind.
func sample() *Database {
	columns := []Column{
		{Name: "id", Type: sql.Int.Type(), NotNull: true, Expr: "1"},
		{Name: "tags", Type: sql.ArrayOf(sql.StructOf([]sql.StructField{{Name: "a", Type: sql.Text.Type()}}))},
	}
	objects := &Objects{Comments: map[Subject]string{{OID(1), 1}: "the key"}}
	for kind := range index {
		r := &Relation{OID: OID(uint64(kind) + 1), Schema: PublicSchema, Name: string('a' + rune(kind)), Kind: kind, Columns: columns}
		if r.Options, r.Needs = []string{"connector=file"}, []uint32{OID(1)}; kind == Table {
			r.Key = []int{0}
		}
		objects.Relations = append(objects.Relations, r)
	}
	objects.Functions = []*Function{{OID: OID(9), Schema: PublicSchema, Name: "f", Params: columns, Result: columns[0], Language: SQL}}
	return New(func() *State {
		return &State{Objects: objects, Roles: []Role{{OID: OID(10), Name: "ann"}}, User: "ann", SessionRows: func(string) []Row { return nil }}
	})
}

func TestRowsFitTheirColumns(t *testing.T) {
	db := sample()
	for name, d := range declarations() {
		if _, err := db.Rows(d.planned); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOIDsAreUniqueAndBelowThoseOfUsers(t *testing.T) {
	owners := map[uint32]string{}
	claim := func(oid uint32, name string) {
		if other, taken := owners[oid]; taken || oid >= firstUserOID {
			t.Errorf("%s has OID %d, which is that of %q or of a user's object", name, oid, other)
		}
		owners[oid] = name
	}
	for _, r := range builtIn().Relations {
		claim(r.OID, r.Name)
	}
	for _, f := range builtIn().Functions {
		claim(f.OID, f.Name)
	}
	for _, listed := range allTypes {
		claim(listed.oid, listed.name)
	}
}

func TestEveryTypeOnTheWireIsListed(t *testing.T) {
	for _, info := range pgformat.Types {
		listed := typesByOID[info.OID]
		if listed == nil || listed.name != info.Name || listed.arrayOID != info.ArrayOID || listed.size != int(info.Size) {
			t.Errorf("%+v is listed as %+v", info, listed)
		}
	}
}

func TestPrivilegesFollowRoles(t *testing.T) {
	db := sample()
	for _, c := range []struct {
		user, class string
		oid         uint32
		privilege   string
		want        bool
	}{
		{"", "regclass", OID(1), "SELECT", true},
		{"", "regclass", OID(1), "INSERT", false},
		{"", "regnamespace", PublicSchema.OID, "USAGE", true},
		{"", "regnamespace", PublicSchema.OID, "CREATE", false},
		{"", "regrole", OID(10), "MEMBER", true},
		{"", "regrole", OwnerOID, "MEMBER", false},
		{DatabaseName, "regclass", OID(1), "DELETE", true},
		{DatabaseName, "regclass", relationClass, "DELETE", false},
		{DatabaseName, "regrole", OID(10), "MEMBER", true},
	} {
		if got, err := db.Allows(c.user, c.class, c.oid, c.privilege); err != nil || got != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}
