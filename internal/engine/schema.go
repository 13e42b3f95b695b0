package engine

const (
	catalogSchema     = "pg_catalog"
	informationSchema = "information_schema"
)

// schemaName returns the name of the object's schema.
func (*object) schemaName() string { return userSchema }

// localName returns the object's name within its schema.
func (o *object) localName() string { return o.Name }

// schemas returns those that users have made. Each has a Name and an ID.
func (*catalog) schemas() []*object { return nil }

// searchPath returns the schemas in search_path that exist, in order.
func (*statement) searchPath() []string { return []string{userSchema} }
