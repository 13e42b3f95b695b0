package function

// Catalog is what functions can ask about the objects in the database.
type Catalog interface {
	// OIDOf finds an object by a name as SQL spells it. The class is that of its OID, such
	// as "regclass".
	OIDOf(class, name string) (uint32, error)
	// NameOf undoes OIDOf. It reports whether there is such an object.
	NameOf(class string, oid uint32) (string, bool)
}
