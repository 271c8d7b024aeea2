package secret

import "strings"

// alphabet is the set of bytes that the body of a token is made of.
type alphabet func(byte) bool

func digit(c byte) bool      { return '0' <= c && c <= '9' }
func upper(c byte) bool      { return 'A' <= c && c <= 'Z' }
func lower(c byte) bool      { return 'a' <= c && c <= 'z' }
func alnum(c byte) bool      { return lower(c) || upper(c) || digit(c) }
func upperDigit(c byte) bool { return upper(c) || digit(c) }
func hexDigit(c byte) bool   { return digit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }
func urlSafe(c byte) bool    { return alnum(c) || c == '-' || c == '_' }
func dotted(c byte) bool     { return urlSafe(c) || c == '.' }
func base64Std(c byte) bool  { return alnum(c) || c == '+' || c == '/' || c == '=' }
func urlPath(c byte) bool    { return urlSafe(c) || c == '/' }

// span returns where the run of allowed bytes that begins at start ends.
func span(text string, start int, allowed alphabet) int {
	for start < len(text) && allowed(text[start]) {
		start++
	}
	return start
}

// format is a token that its issuer marks with a public prefix.
type format struct {
	kind     string
	prefixes string // separated by spaces
	body     alphabet
	min, max int // the body's length; a max of 0 is no limit
	// plausible, if set, tells a token from an identifier that begins in the same way.
	plausible func(body string) bool
}

// formats lists a longer prefix before any shorter one that it begins with.
var formats = []format{
	{"GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30, 255, nil},
	{"GitHub token", "github_pat_", urlSafe, 36, 255, notWords},
	{"GitLab token", "glpat- gldt- glrt- glptt-", dotted, 20, 255, notWords},
	{"AWS access key", "AKIA ASIA", upperDigit, 16, 16, nil},
	{"Anthropic key", "sk-ant-", urlSafe, 24, 0, notWords},
	{"OpenRouter key", "sk-or-v1-", alnum, 32, 0, nil},
	{"OpenAI key", "sk-proj- sk-svcacct- sk-admin-", urlSafe, 20, 0, notWords},
	{"OpenAI-style key", "sk-", alnum, 32, 0, notWords},
	{"Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_", alnum, 16, 0, notWords},
	{"Stripe webhook secret", "whsec_", alnum, 24, 0, nil},
	{"Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", urlSafe, 20, 0, notWords},
	{"Slack webhook", "hooks.slack.com/services/", urlPath, 40, 0, notWords},
	{"Discord webhook", "discord.com/api/webhooks/", urlPath, 60, 0, notWords},
	{"Google API key", "AIza", urlSafe, 30, 45, nil},
	{"Google OAuth secret", "GOCSPX-", urlSafe, 24, 0, nil},
	{"Google OAuth token", "ya29.", dotted, 40, 0, nil},
	{"npm token", "npm_", alnum, 36, 48, notWords},
	{"PyPI token", "pypi-AgE", urlSafe, 40, 0, nil},
	{"Hugging Face token", "hf_", alnum, 30, 48, notCamelCase},
	{"Docker token", "dckr_pat_", urlSafe, 24, 0, notWords},
	{"SendGrid key", "SG.", dotted, 60, 80, notWords},
	{"Notion token", "ntn_", alnum, 36, 0, nil},
	{"Notion token", "secret_", alnum, 43, 43, notCamelCase},
	{"Linear key", "lin_api_ lin_oauth_", alnum, 32, 0, nil},
	{"Figma token", "figd_", urlSafe, 32, 0, notWords},
	{"Atlassian token", "ATATT3", urlSafe, 40, 0, nil},
	{"Supabase token", "sbp_", alnum, 36, 0, nil},
	{"Supabase key", "sb_secret_", urlSafe, 24, 0, notWords},
	{"Sentry token", "sntrys_ sntryu_", base64Std, 40, 0, nil},
	{"Shopify token", "shpat_ shpca_ shppa_ shpss_", hexDigit, 32, 0, nil},
	{"DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", hexDigit, 64, 0, nil},
	{"Databricks token", "dapi", hexDigit, 32, 32, nil},
	{"Grafana token", "glsa_", urlSafe, 32, 0, notWords},
	{"Postman key", "PMAK-", urlSafe, 50, 0, nil},
	{"Vault token", "hvs.", urlSafe, 24, 0, notCamelCase},
	{"Doppler token", "dp.pt. dp.st.", dotted, 40, 0, notWords},
	{"Groq key", "gsk_", alnum, 40, 0, nil},
	{"xAI key", "xai-", alnum, 40, 0, nil},
	{"Perplexity key", "pplx-", alnum, 40, 0, nil},
	{"Replicate token", "r8_", alnum, 37, 40, nil},
	{"Tavily key", "tvly-", urlSafe, 24, 0, notWords},
	{"Firecrawl key", "fc-", hexDigit, 32, 32, nil},
	{"Context7 key", "ctx7sk-", urlSafe, 32, 0, notWords},
	{"Apify token", "apify_api_", alnum, 30, 0, nil},
	{"LangSmith key", "lsv2_pt_ lsv2_sk_", urlSafe, 32, 0, notWords},
	{"Pinecone key", "pcsk_", urlSafe, 40, 0, notWords},
	{"Neon key", "napi_", alnum, 48, 0, nil},
	{"Netlify token", "nfp_", alnum, 32, 0, nil},
	{"age key", "AGE-SECRET-KEY-1", upperDigit, 58, 58, nil},
	{"JSON Web Token", "eyJ", dotted, 40, 0, signedToken},
}

// notWords refuses lower-case words joined by hyphens or underscores.
func notWords(body string) bool {
	return strings.ContainsAny(body, "0123456789") || strings.ToLower(body) != body || !strings.ContainsAny(body, "-_.")
}

// notCamelCase refuses an identifier, in which capitals are few and digits absent.
func notCamelCase(body string) bool {
	capitals := 0
	for i := range len(body) {
		if upper(body[i]) {
			capitals++
		}
	}
	return strings.ContainsAny(body, "0123456789") || capitals*10 > len(body)*3
}

// signedToken wants a header, claims and a signature. The claims of jwt.io's
// sample, which documentation everywhere repeats, begin with the subject 1234567890.
func signedToken(body string) bool {
	parts := strings.Split(body, ".")
	return len(parts) == 3 && strings.HasPrefix(parts[1], "eyJ") && len(parts[2]) >= 16 &&
		!strings.HasPrefix(parts[1], "eyJzdWIiOiIxMjM0NTY3ODkw")
}
