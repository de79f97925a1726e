package draft

// PersistedKeys are the members of a GraphQL request that can name a query which the server has stored:
// Apollo's, that of the GraphQL over HTTP draft, and those of Relay and its servers.
var PersistedKeys = []string{"extensions", "documentId", "doc_id", "queryId", "id"}

// Operation is one GraphQL operation of a request. Its variables are in the endpoint's Body.
type Operation struct {
	// Query is the document, and empty for a persisted query.
	Query string
	// Persisted are the constant members that name a persisted query.
	Persisted []Field
}
