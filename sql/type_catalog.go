package sql

// Flavor sets one of the types of PostgreSQL's catalog apart from the kind whose values it
// borrows, and whose functions take it. Nothing that is stored has a flavor.
type Flavor uint8

// The flavors. Flavor.Type gives the type of each.
const (
	Plain Flavor = iota
	// OID and XID are BIGINTs from 0 to 2^32-1.
	OID
	XID
	// Identifier is name, InternalChar is "char", and Bpchar is CHAR(n). They and the next
	// three are TEXT.
	Identifier
	InternalChar
	Bpchar
	NodeTree
	ACLItem
	Void
	// Varchar is VARCHAR without a length. No value has it, since that is the same type as
	// TEXT; it only tells clients how a column was declared.
	Varchar
	// Int2Vector and OIDVector are arrays whose subscripts start at 0.
	Int2Vector
	OIDVector
	// The rest are of kind Reg.
	RegClass
	RegType
	RegProc
	RegProcedure
	RegOperator
	RegNamespace
	RegRole
	RegConfig
)

var flavors = [...]struct {
	kind Kind
	// label is the name in pg_type.
	label string
}{
	OID:          {BigInt, "oid"},
	XID:          {BigInt, "xid"},
	Identifier:   {Text, "name"},
	InternalChar: {Text, "char"},
	Bpchar:       {Text, "bpchar"},
	NodeTree:     {Text, "pg_node_tree"},
	ACLItem:      {Text, "aclitem"},
	Void:         {Text, "void"},
	Varchar:      {kind: Text},
	Int2Vector:   {ArrayKind, "int2vector"},
	OIDVector:    {ArrayKind, "oidvector"},
	RegClass:     {Reg, "regclass"},
	RegType:      {Reg, "regtype"},
	RegProc:      {Reg, "regproc"},
	RegProcedure: {Reg, "regprocedure"},
	RegOperator:  {Reg, "regoperator"},
	RegNamespace: {Reg, "regnamespace"},
	RegRole:      {Reg, "regrole"},
	RegConfig:    {Reg, "regconfig"},
}

// FlavorNamed returns the flavor that has a name in pg_type, or else Plain.
func FlavorNamed(label string) Flavor {
	for f := range flavors {
		if flavors[f].label == label {
			return Flavor(f)
		}
	}
	return Plain
}

// Type returns the flavor's type without modifiers.
func (f Flavor) Type() Type {
	t := flavors[f].kind.Type()
	switch f {
	case Int2Vector:
		t = ArrayOf(SmallInt.Type())
	case OIDVector:
		t = ArrayOf(OID.Type())
	}
	t.Flavor = f
	return t
}

// String returns the flavor's name as PostgreSQL prints it.
func (f Flavor) String() string {
	switch f {
	case InternalChar:
		return `"char"`
	case Bpchar:
		return "character"
	case Varchar:
		return "character varying"
	}
	return flavors[f].label
}

// IsVector reports whether t is int2vector or oidvector.
func (t Type) IsVector() bool { return t.Flavor == Int2Vector || t.Flavor == OIDVector }

// CheckStorable refuses a type that has a flavor, at any depth.
func (t Type) CheckStorable(pos Pos) *Error {
	if t.Flavor != Plain {
		err := Unsupported(pos, "type "+t.Flavor.String()+" in a definition or a continuous query")
		if t.Kind == Text {
			return err.WithHint("Use TEXT or VARCHAR.")
		}
		return err
	}
	if t.parts != nil {
		for _, f := range t.parts.fields {
			if err := f.Type.CheckStorable(pos); err != nil {
				return err
			}
		}
	}
	return nil
}
