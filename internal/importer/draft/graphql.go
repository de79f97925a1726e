package draft

// PersistedKeys are the members of a GraphQL request that can name a query which the server has stored:
// Apollo's, that of the GraphQL over HTTP draft, and those of Relay and its servers.
var PersistedKeys = []string{"extensions", "documentId", "doc_id", "queryId", "id"}
