package jvm

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

var (
	// generated matches methods that have no source. Most are numbered anew in each process.
	generated = regexp.MustCompile(`\$\$Lambda|[/+]0x|CGLIB\$\$|\$Proxy\d|\$HibernateProxy|\$ByteBuddy|_ClientProxy\.|_Subclass\.|\$\$EnhancerBy|\$\$FastClassBy|` +
		`^(jdk\.internal|sun)\.reflect\.|^java\.lang\.invoke\.|\.access\$\d+$`)
	// closure matches the names that Java, Scala and Kotlin give a lambda, and captures the method around it.
	closure = regexp.MustCompile(`^(?:(?:lambda|\$anonfun)\$([^$]+)\$.*|([^$]+)\$lambda[-$].*)$`)
	// known matches the packages of common libraries, also where a fat jar has moved them.
	known = regexp.MustCompile(`^(java|jdk|sun|com\.sun)\.|(^|\.)(javax|jakarta|kotlinx?|scala|groovy|clojure|akka|play|reactor|okhttp3|okio|feign|retrofit2|freemarker|graphql|` +
		`ch\.qos|redis\.clients|software\.amazon|oracle\.jdbc|net\.(bytebuddy|sf)|` +
		`com\.(google|fasterxml|zaxxer|mysql|mongodb|amazonaws|squareup|microsoft|typesafe|jayway|codahale|linecorp|github\.benmanes)|` +
		`io\.(netty|vertx|undertow|quarkus|micronaut|micrometer|dropwizard|javalin|helidon|ktor|grpc|lettuce|reactivex|smallrye|opentelemetry|prometheus|jsonwebtoken)|` +
		`org\.(springframework|eclipse|hibernate|jboss|wildfly|xnio|glassfish|slf4j|postgresql|mariadb|h2|hsqldb|sqlite|jooq|jdbi|mybatis|thymeleaf|yaml|json|jsoup|aspectj|bouncycastle|codehaus|graalvm|` +
		`apache\.(catalina|tomcat|coyote|jasper|el|commons|http|hc|log4j|logging|lucene|kafka|cxf|ibatis|pekko|groovy|velocity|struts2|xerces|poi|pdfbox)))\.`)
	// relocated matches a package that a fat jar has moved under another.
	relocated = regexp.MustCompile(`\.(shaded?|shadow|repackaged|relocated|thirdparty)\.|^\w{4,}\.(\w+\.)*(com|org|(net|io)\.\w+)\.\w+\.`)
	// organisation captures the owner of a package that is named after a domain.
	organisation = regexp.MustCompile(`^(?:com|org|net|edu|gov|dev|app|[a-z]{2})\.(?:(?:github|gitlab|co|com|org|ac|gov)\.)?(\w+)\.`)
	// compiled matches the folders in which build tools put an app's own classes, and dependency those of the jars it needs.
	compiled   = regexp.MustCompile(`/classes[/!]|\.java$`)
	dependency = regexp.MustCompile(`BOOT-INF/lib/|/\.m2/|/\.gradle/|/\.ivy2/`)
	// artifact captures the name and the version of the innermost jar of an origin.
	artifact = regexp.MustCompile(`/([^/]+?)-(\d[^/]*)\.jar[!/]*$`)
	platform = regexp.MustCompile(`^(java|jdk|sun|com\.sun)\.`)
)

// packageDepth parts of a package name a project, as in com.fasterxml.jackson.
const packageDepth = 3

// namer makes methods of the frames of one app.
type namer struct {
	// owner is the organisation of the main class. It is empty if that has none, or is a framework's.
	owner  string
	frames source.Frames
}

func newNamer(mainClass string, frames source.Frames) namer {
	// A main class may be given as module/class.
	mainClass = path.Base(mainClass)
	if known.MatchString(mainClass) {
		mainClass = ""
	}
	return namer{owner: ownerOf(mainClass), frames: frames}
}

func ownerOf(class string) string {
	if match := organisation.FindStringSubmatch(class); match != nil {
		return match[1]
	}
	return ""
}

// method returns nil for one that is left out of stacks.
func (n namer) method(e event) *traces.Method {
	m := &traces.Method{Name: e.Class + "." + e.Name, Line: max(0, e.Line), Looped: e.Looped}
	if generated.MatchString(m.Name) {
		return nil
	}
	// The flight recorder gives no file, and most classes are in one of their own name.
	file := strings.ReplaceAll(e.Class, ".", "/")
	outermost, _, _ := strings.Cut(path.Base(file), "$")
	m.File = path.Join(path.Dir(file), cmp.Or(e.File, outermost+".java"))
	if match := closure.FindStringSubmatch(e.Name); match != nil {
		m.Within = e.Class + "." + match[1] + match[2]
	}
	m.Library = n.frames.IsLibrary(m.Name, m.File, n.isLibrary(e.Class, e.Origin))
	if m.Library {
		m.Package, m.Version = library(e.Class, e.Origin)
	}
	return m
}

// library names the library of a class after its jar. Where that may be the app's
// own fat jar, it is named after its package. The JDK is no library in this sense.
func library(class, origin string) (name, version string) {
	if origin == "" || strings.HasPrefix(origin, "jrt:") || platform.MatchString(class) {
		return "", ""
	}
	if match := artifact.FindStringSubmatch(origin); match != nil {
		firstWord, _, _ := strings.Cut(strings.ToLower(match[1]), "-")
		if dependency.MatchString(origin) || strings.Contains(class, "."+firstWord) {
			return match[1], match[2]
		}
	}
	parts := strings.Split(class, ".")
	return strings.Join(parts[:min(len(parts)-1, packageDepth)], "."), ""
}

// isLibrary guesses from a class's name and from the URL that it was loaded from.
func (n namer) isLibrary(class, origin string) bool {
	switch {
	case origin == "" || strings.HasPrefix(origin, "jrt:/java.") || strings.HasPrefix(origin, "jrt:/jdk."):
		return true
	case compiled.MatchString(origin):
		return false
	case relocated.MatchString(class):
		return true
	case n.owner != "" && ownerOf(class) == n.owner:
		return false
	case known.MatchString(class):
		return true
	case n.owner != "":
		// A plain folder is no dependency.
		return !strings.HasSuffix(origin, "/") || strings.Contains(origin, "!")
	}
	return dependency.MatchString(origin)
}
