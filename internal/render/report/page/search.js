// Searching: by id, and for words in all that the log said of a request.

/** @type {Map<Entry, {facts: Fact[], text: string}> | undefined} */
let searchable;

/** @type {Promise<string> | undefined} */
let unpackingFacts;

/** Unpacks the facts, which only a search needs. */
async function prepareSearch() {
  const json = await (unpackingFacts ??= unpack(packs.facts));
  searchable ??= new Map(/** @type {Fact[][]} */ (JSON.parse(json)).map((facts, i) =>
    [index.entries[i], { facts, text: facts.map(([, text]) => text).join("\n").toLowerCase() }]));
}

/** Returns the words of the search, without the labels, quotes and commas of a paste from a log. */
function searchWords() {
  return param("q").toLowerCase().split(/[\s,"'`]+/)
    .map((word) => word.replace(/^(audit-?id|client|user-agent|url|key)?[:=]/, ""))
    .filter((word) => word !== "" && !/^audit-?id$/.test(word));
}

/** @param {Entry} entry @param {string[]} words */
function hasWords(entry, words) {
  const text = searchable?.get(entry)?.text ?? "";
  return words.every((word) => text.includes(word) || entry.id.toLowerCase().includes(word));
}

/** Returns the requests whose id is in the search: whole, or at least its first eight hex digits. */
function foundById() {
  const query = param("q").trim().toLowerCase();
  if (query === "") return [];
  const ids = new Set([query, ...searchWords(), ...query.split(/[^\w-]+/)]);
  const starts = [...ids].map((id) => id.replaceAll("-", "")).filter((id) => /^[0-9a-f]{8,32}$/.test(id));
  return index.entries.filter((entry) =>
    ids.has(entry.id.toLowerCase()) || starts.some((start) => traceIdOf(entry).startsWith(start)));
}

/** Says where the words were found that the entry's row does not show. @param {Entry} entry */
function hiddenMatches(entry) {
  const shown = [entry.name, entry.client, entry.object].join("\n").toLowerCase();
  const facts = searchable?.get(entry)?.facts ?? [];
  const found = searchWords().filter((word) => !shown.includes(word))
    .flatMap((word) => facts.find(([, text]) => text.toLowerCase().includes(word))?.join(": ") ?? []);
  return [...new Set(found)];
}
