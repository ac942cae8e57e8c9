// The incidents, as `postmortem` tells them.

const INCIDENTS_AT_FIRST = 3;
const ITEMS_AT_FIRST = 5;
const QPS_AT_FIRST = 3;
const OUTCOME_STYLES = { recovered: 'healthy', failed: 'failed', ongoing: 'failed', degraded: 'troubled' };

const asWords = (name) => name.replace(/_/g, ' ');
const eventsCited = (cited) => cited.reduce((total, [, events]) => total + events, 0);

/** Sorts [mark, number of events] pairs into lists of those that read alike. */
function groupAlike(cited) {
  const reading = ([mark]) => sets[ownSet(mark)].filter((text) => /^(event|level|summary)=/.test(texts[text])).join();
  return partition(cited, reading).map(([, alike]) => alike);
}

/** The host, owner, QP and peer that it is of. In a log, the lines of one lane can differ in these. */
function subjectOf(mark) {
  const [track, fields] = [trackOf(mark), fieldsOf(mark)];
  const peer = track.peerName ? withoutHex(track.peerName) : fields.get('peer') || fields.get('peer_oob');
  return [hasSeveralHosts && track.group.host, track.group.name, track.role === 'qp' && `${track.device} ${track.name}`, peer && `→ ${peer}`]
    .filter(Boolean).join(' ');
}

/** Of alike events with one subject. */
function citation(cited) {
  const [[mark]] = cited;
  const [track, fields] = [trackOf(mark), fieldsOf(mark)];
  const visit = () => {
    jumpToMark(mark);
    bringTimelineIntoView();
  };
  const meaning = track.role !== 'qp' && fields.has('message') && `: ${fields.get('message')}`;
  return element('li', 'cited',
    element('time', '', formatClock(track.axis, markTimes[mark], 3)),
    element('div', '',
      button('link', visit, headline(mark, eventsCited(cited)), element('span', 'muted', ` ${subjectOf(mark)}`, meaning)),
      fields.has('file') && element('div', 'quotation', `${fields.get('file')}:${fields.get('line') || 0}: ${fields.get('log_text') || ''}`)));
}

/** The first subject's events, and the other subjects' in a list that unfolds. With a number of items, it has. */
function alikeCitations(alike, items) {
  const [first, ...others] = partition(alike, ([mark]) => subjectOf(mark)).map(([, cited]) => cited);
  const item = citation(first);
  if (!others.length) return item;
  const noun = alike.every(([mark]) => trackOf(mark).role === 'qp') ? 'other QP' : 'other place';
  const title = `and ${count(eventsCited(others.flat()))} more like it, from ${counted(others.length, noun)}`;
  item.lastChild.append(unfolding(title, () => fillGradually(element('ul'), others, citation, items || ITEMS_AT_FIRST), items > 0));
  return item;
}

function victim({ track: number, word }) {
  const track = tracks[number];
  const visit = () => {
    revealTrack(track, NONE);
    zoomToTrack(track);
    bringTimelineIntoView();
  };
  return element('li', '', button('link', visit,
    `${placeOf(track)} ${track.name}`,
    element('span', 'muted', track.peerName && ` → ${withoutHex(track.peerName)}`, `, ${word}`)));
}

const nextStep = ({ message, shell }) => element('li', '', message, shell && element('code', '', shell));

function titledList(title, items, render, few) {
  return items.length > 0 && [element('h4', '', title), fillGradually(element('ul'), items, render, few)];
}

const notInReport = (number, noun) => number > 0 && element('p', 'muted', `Not in this report: ${counted(number, noun)}.`);

/** With a number of items, each list shows so many at once. */
function describeFindings(incident, items) {
  const finding = ({ message, confidence }) => element('li', '', message, confidence !== 'certain' && element('span', 'muted', ` (${confidence})`));
  const fact = ([name, value]) => element('span', '', element('span', 'muted', `${name} `), value);
  const events = (title, cited) => titledList(title, groupAlike(cited), (alike) => alikeCitations(alike, items), items || ITEMS_AT_FIRST);
  const facts = pairsIn(incident.facts);
  const columns = [
    [
      events('First cause', incident.evidence),
      events('Before it', incident.before),
      events('What followed', incident.consequences),
      notInReport(incident.unseen, 'event'),
    ],
    [
      incident.findings.length > 0 && [element('h4', '', 'Findings'), element('ul', 'prose', incident.findings.map(finding))],
      titledList(`${counted(incident.qps, 'QP')} hit`, incident.affected, victim, items || QPS_AT_FIRST),
      notInReport(incident.qps - incident.affected.length, 'QP'),
    ],
    incident.next_steps.length > 0 && [element('h4', '', 'Next steps'), element('ol', 'steps', incident.next_steps.map(nextStep))],
  ];
  return element('div', 'findings', columns.map((column) => element('div', '', column)),
    facts.length > 0 && element('div', 'facts', element('h4', '', 'For the vendor'), facts.map(fact)));
}

/** A host that shares its name, or has none, is called as in the timeline. */
const nameOfHost = (index, name) => (name && !report.hosts[index].startsWith(name) ? name : report.hosts[index]);

function describeCulprit({ culprit, culpritHost }) {
  const { host, device, pid, comm, job, rank } = culprit;
  const process = pid === undefined ? comm : comm ? `${comm}[${pid}]` : `process ${pid}`;
  const parts = [
    culpritHost !== undefined && nameOfHost(culpritHost, host), device, process,
    [rank !== undefined && `rank ${rank}`, job && `job ${job}`].filter(Boolean).join(' of '),
  ].filter(Boolean);
  return element('p', 'culprit', element('span', 'muted', 'Culprit '), element('strong', '', parts.join(', ') || 'not shown by these inputs'));
}

function describeOrigin({ firstHost, host, device, file, line, when }) {
  const parts = [nameOfHost(firstHost, host), device, when, file && `in ${file}${line ? `:${line}` : ''}`].filter(Boolean);
  return parts.length > 0 && element('p', 'origin', element('span', 'muted', 'First seen '), parts.join(', '));
}

function describeIncident(incident, items) {
  const jump = () => jumpToIncident(incident);
  return element('article', `incident ${incident.level}`,
    element('header', '',
      element('span', 'number', String(incident.number)),
      element('h3', '', button('link', jump, incident.cause)),
      element('span', 'chip', incident.confidence),
      incident.outcome !== 'unknown' && element('span', `chip ${OUTCOME_STYLES[incident.outcome]}`, incident.outcome),
      incident.action !== 'none' && element('span', 'chip', asWords(incident.action)),
      button('jump', jump, 'Show on the timeline')),
    element('p', 'message', incident.message),
    describeCulprit(incident),
    describeOrigin(incident),
    incident.ranks && describeRanks(incident),
    unfolding('Evidence, who was hit, and what to do', () => describeFindings(incident, items), incident.gravest || items > 0));
}

/** The gravest comes first, since a reader may look no further. */
function showIncidents(few = INCIDENTS_AT_FIRST, items = 0) {
  const ordered = [...incidents].sort((a, b) => b.gravest - a.gravest);
  fillGradually(byId('incidents'), ordered, (incident) => describeIncident(incident, items), few);
}

function remarks(id, title, sentences, open) {
  const list = element('details', '', element('summary', '', title), element('ul', '', sentences.map((text) => element('li', '', text))));
  Object.assign(list, { id, open });
  return sentences.length > 0 && list;
}

const withRest = (items, rest) => (rest ? [...items, `and ${count(rest)} more`] : items);

/** A file that is damaged or was not opened may hide the real cause, so it is named above all else. */
function showUnreadFiles() {
  const files = report.unread_files;
  const list = remarks('unread', 'Files that were not read in full',
    withRest(files.map(({ file, message }) => `${file}: ${message}`), report.unread_files_omitted), !incidents.length);
  if (files.every(({ status }) => status === 'passed_over')) return list;
  Object.assign(list, { open: true, className: 'notice' });
  byId('incidents').before(list);
  return false;
}

function verdict() {
  const outside = report.unchosenIncidents;
  if (!incidents.length && !outside) return report.message;
  return `${incidents.length ? counted(incidents.length, 'incident') : 'No incident'}${outside ? ` among the exported events, and ${count(outside)} outside them` : ''}`;
}

function showDiagnosis() {
  incidents.forEach((incident, index) => { incident.number = index + 1; });
  fill(byId('verdict'), verdict()).classList.toggle('healthy', report.all_clear);
  fill(byId('action'), `Action: ${asWords(report.action)}`).hidden = report.action === 'none';
  showIncidents();
  fill(byId('blind-spots'),
    showUnreadFiles(),
    remarks('unknown-lines', 'RDMA lines that no pattern knows, and that report no error', withRest(report.unknownLines, report.unknownLinesOmitted), !incidents.length),
    remarks('notes', 'Also seen', report.notes, !incidents.length),
    remarks('limits', 'What these inputs could not have shown', report.blind_spots, !incidents.length));
}
