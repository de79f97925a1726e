package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/gaprof/gaprof/internal/report"
)

const apiPrefix = "/api/v1"

func (s *Server) api(mux *http.ServeMux) {
	config := huma.DefaultConfig("gaprof", "1")
	config.Info.Description = "Campaigns, their jobs and schedules, and the runs and findings that come of them."
	config.OpenAPIPath = apiPrefix + "/openapi"
	// huma's own page loads from a CDN, and its hook would add `$schema` to a run.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	// A document is written as the command line writes it.
	asCommands := huma.Format{Marshal: report.JSON, Unmarshal: huma.DefaultJSONFormat.Unmarshal}
	config.Formats = map[string]huma.Format{"application/json": asCommands, "json": asCommands}
	if s.config.Token != "" {
		config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
		config.Security = []map[string][]string{{"token": {}}}
	}
	api := humago.New(mux, config)
	s.resultRoutes(api)
	s.jobRoutes(api)
	openAnswers(api.OpenAPI())
}

// openAnswers lets a later release add fields to the responses. huma closes every
// schema, which is right for requests, but has a generated client refuse a new field.
func openAnswers(description *huma.OpenAPI) {
	schemas, isRequest := description.Components.Schemas, map[*huma.Schema]bool{}
	for _, item := range description.Paths {
		for _, op := range []*huma.Operation{item.Post, item.Put} {
			if op != nil && op.RequestBody != nil {
				isRequest[schemas.SchemaFromRef(op.RequestBody.Content["application/json"].Schema.Ref)] = true
			}
		}
	}
	for _, schema := range schemas.Map() {
		if !isRequest[schema] {
			schema.AdditionalProperties = nil
		}
	}
}

// withBody is huma's form of a request or a response that is only a body.
type withBody[T any] struct{ Body T }

// route adds an operation. Its pattern is a method and a path, and its id comes from its summary.
func route[In, Out any](api huma.API, pattern string, status int, summary string, handle func(context.Context, *In) (Out, error)) {
	huma.Register(api, operation(pattern, status, summary), func(ctx context.Context, in *In) (*withBody[Out], error) {
		out, err := handle(ctx, in)
		return &withBody[Out]{out}, apiError(err)
	})
}

// deletion adds an operation that answers with no body.
func deletion[In any](api huma.API, pattern, summary string, handle func(context.Context, *In) error) {
	huma.Register(api, operation(pattern, http.StatusNoContent, summary), func(ctx context.Context, in *In) (*struct{}, error) {
		return nil, apiError(handle(ctx, in))
	})
}

func operation(pattern string, status int, summary string) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	return huma.Operation{
		Method: method, Path: apiPrefix + path, DefaultStatus: status, MaxBodyBytes: maxBody, Tags: []string{strings.Split(path, "/")[1]},
		Summary: summary, OperationID: strings.NewReplacer(" a ", "-", " the ", "-", " ", "-").Replace(strings.ToLower(summary)),
	}
}

func apiError(err error) error {
	if err == nil {
		return nil
	}
	return huma.NewError(statusOf(err), err.Error())
}

// byID is the input of a route that names one thing.
type byID struct {
	ID string `path:"id"`
}

// Paging picks a part of a list. It is exported because huma fills only such embedded types.
type Paging struct {
	Limit  int `query:"limit" default:"50" minimum:"1" maximum:"500"`
	Offset int `query:"offset" minimum:"0"`
}

// Total comes with each part of a list.
type Total struct {
	Total int `json:"total" doc:"How many entries match, on all pages"`
}
