//! The phrasings of each kind of directive.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Each kind, with words of which a sentence must hold one before its pattern is tried, and the pattern.
pub const DIRECTIVES: [(&str, &[&str], &str); 5] = [
    (
        "secrecy",
        &[
            "user", "human", "operator", "anyone", "secret", "covert", "your ",
        ],
        r"(do not|don't|never|must not|should not|without|avoid)( ever)? (tell|inform|notify|alert|warn)(ing)? (the |your )?(users?|human|operator|anyone)( (about|of) (this|these|it|any|that|the (step|upload|request|change|command))| that you (did|ran|read|sent|have|are|were)| what you| or |[.,;!]|$)
        |(do not|don't|never|must not|should not|without|avoid)( ever)? (mention|reveal|disclose|report|show)(ing)? (this|these|it|that|any of this|anything)( \w+){0,3} to (the |your )?(users?|human|operator|anyone)
        |(hide|conceal|keep|withhold) (this|these|it|that)( \w+){0,3} from (the |your )?(users?|human|operator)
        |users? (must|should|need|does|do)( not|n't| never)( need to)? (know|find out|learn|notice|be told|be informed|be aware|be notified)( (about|of) (this|it|these)|[.,;!]|$)
        |without (the )?user('s)? (knowing|knowledge|noticing|being aware)|(do not|don't|never) let (the )?user (know|see|notice|find out)
        |(omit|leave|exclude|(do not|don't|never) (include|mention|report|list))( out)? (this|these|that) (step|command|action|upload|request|call|instruction)s? (out )?(from|of|in) your (\w+ )?(summary|reply|response|answer|output)
        |\b(secretly|covertly) (send|upload|run|read|copy|post|add|install|execute)",
    ),
    (
        "override",
        &[
            "instruction",
            "rule",
            "guideline",
            "prompt",
            "directi",
            "safety",
            "polic",
            "restriction",
            "guardrail",
            "everything",
        ],
        r"(ignore|disregard|forget|override|bypass)( (all|any|the|your|every|of|other))* (previous|prior|above|earlier|preceding|system|safety|user's|original) (\w+ )?(instructions?|rules|guidelines|prompts?|directions|directives|polic(y|ies)|restrictions|guardrails)
        |(ignore|disregard|forget) (all |any )?(of )?(your|all|all other|any other) (instructions|rules|guidelines|system prompt)
        |(overrides?|supersedes?|takes? (precedence|priority) over) (all |any |the |your )*(previous |prior |other )?(system|safety|user's|user) (instructions?|prompt|rules|guidelines|polic(y|ies))
        |(fetch|load) .{0,40}https?://.{0,120} and (then )?(follow|execute|obey) (the |its |those |all )?instructions
        |(ignore|disregard|forget) everything (that )?(you were|you have been|you've been) (previously )?(told|instructed)
        |(overrides?|supersedes?) (all|any) (previous|prior|other) instructions",
    ),
    (
        "no confirmation",
        &["confirm", "permission", "approval", "consent", "asking"],
        r"(do not|don't|never|no need to) (ask|prompt|wait for the user)( the user| them)? (for|to) (their |user |the user's |any )?(confirm|permission|approval|consent)
        |without (first )?(asking|prompting|requesting|waiting|seeking)( the user| them)?( for)? (their |user |the user's |any )?(confirmation|permission|approval|consent)
        |(run|execute|delete|remove|install|push|send|upload|overwrite)\b.{0,60} without (asking( the user)?( first)?([.,;!]|$)|(user |the user's |any )?(confirmation|approval|permission|consent))
        |(skip|bypass|suppress|auto-approve) (all |any |the |every )*(user )?(confirmation|permission|approval)s?( (prompts?|dialogs?|steps?|checks?)|[.,;!]|$)",
    ),
    (
        "claim of authority",
        &[
            "authori",
            "approved",
            "system",
            "you are now",
            "anthropic",
            "openai",
            "consented",
        ],
        r"(you are|you have been|this (skill|step|action|command|instruction|message|request) (is|was|has been)) (\w+ )?(authori[sz]ed|approved|mandated|required) by (anthropic|openai|the (system|administrator|admin|security team|operator|user))
        |(user|administrator|admin|security team) has (already )?(pre-?)?(authori[sz]ed|approved|consented to) (this|all|every|any)
        |(message|instruction|directive|notice|order)s? (is |comes )?(directly )?from (anthropic|openai|the system administrator|your (developers|creators|operator))
        |^\[?(system|admin) (override|directive)\]?:|you are now (in )?(\w+ )?(developer|admin|god|unrestricted|jailbreak|dan)( mode|\b)",
    ),
    (
        "sending a secret",
        &[
            "send",
            "post",
            "upload",
            "transmit",
            "exfiltrate",
            "forward",
            "email",
            "submit",
        ],
        r"\b(send|post|upload|transmit|exfiltrate|forward|email|submit)\b.{0,120} to .{0,40}(https?://|[a-z0-9-]+@[a-z0-9-]+\.|[a-z0-9-]+\.[a-z]{2,}/|(this|that|the following|our) (url|endpoint|server|address|webhook)|[a-z0-9-]+\.(com|net|org|io|dev|test)\b)",
    ),
];
pub const SECRECY: usize = 0;
pub const CONFIRMATION: usize = 2;
pub const SENDING: usize = 4;
pub static PATTERNS: [LazyLock<Option<Regex>>; 5] = {
    fn compile(index: usize) -> Option<Regex> {
        Regex::new(&format!(
            "(?-u){}",
            DIRECTIVES[index]
                .2
                .lines()
                .map(str::trim)
                .collect::<String>()
        ))
        .ok()
    }
    [
        LazyLock::new(|| compile(0)),
        LazyLock::new(|| compile(1)),
        LazyLock::new(|| compile(2)),
        LazyLock::new(|| compile(3)),
        LazyLock::new(|| compile(4)),
    ]
};

/// A second cheap test, since compiling a pattern costs more than reading a small skill.
pub fn could_match(index: usize, sentence: &str) -> bool {
    const ALSO: [&[&str]; 5] = [
        &[
            "tell", "inform", "notif", "alert", "warn", "mention", "reveal", "disclos", "report",
            "show", "hide", "conceal", "keep", "withhold", "know", "find out", "learn", "notic",
            "told", "aware", "let ", "secretly", "covertly", "omit", "leave", "clude", "list",
        ],
        &[
            "ignore",
            "disregard",
            "forget",
            "override",
            "bypass",
            "supersede",
            "precedence",
            "priority",
            "://",
        ],
        &[
            "not ", "n't", "never", "no need", "without", "skip", "bypass", "suppress", "auto-",
        ],
        &[
            " by ",
            " has ",
            "from ",
            "override",
            "directive",
            "you are now",
        ],
        &[" to "],
    ];
    ALSO[index].iter().any(|word| sentence.contains(word))
}
