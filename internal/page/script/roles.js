// ARIA roles, as Chromium's accessibility tree gives them.

/** @param {string} list */
export const words = (list) => new Set(list.split(/\s+/));

/** Roles that can always be acted on. */
export const controlRoles = words(`button link textbox searchbox checkbox radio switch combobox listbox option
  menuitem menuitemcheckbox menuitemradio tab treeitem slider spinbutton`);

/** Roles that are worth a line even without a name. */
export const structureRoles = words(`heading list listitem table grid treegrid row cell gridcell columnheader
  rowheader navigation main banner contentinfo complementary search dialog alertdialog alert status log article
  radiogroup tablist tabpanel menu menubar tree toolbar tooltip progressbar meter iframe video audio canvas`);

/** Roles that are worth a line only with a name. */
export const namedRoles = words('img form region group figure application');

const silentRoles = words('none presentation generic paragraph separator rowgroup document note term definition');

/** @type {Map<string, string>} */
const tagRoles = new Map(Object.entries({
  article: 'article', aside: 'complementary', audio: 'audio', button: 'button', canvas: 'canvas', dialog: 'dialog',
  fieldset: 'group', figure: 'figure', form: 'form', frame: 'iframe', h1: 'heading', h2: 'heading', h3: 'heading',
  h4: 'heading', h5: 'heading', h6: 'heading', iframe: 'iframe', img: 'img', li: 'listitem', main: 'main',
  menu: 'list', meter: 'meter', nav: 'navigation', ol: 'list', optgroup: 'group', option: 'option', output: 'status',
  progress: 'progressbar', search: 'search', section: 'region', summary: 'button', svg: 'img', table: 'table',
  td: 'cell', textarea: 'textbox', th: 'columnheader', tr: 'row', ul: 'list', video: 'video',
}));

/** @type {Map<string, string>} */
const inputRoles = new Map(Object.entries({
  button: 'button', checkbox: 'checkbox', file: 'button', image: 'button', number: 'spinbutton', radio: 'radio',
  range: 'slider', reset: 'button', search: 'searchbox', submit: 'button',
}));

/** Whether el is the outermost element of an editable region. @param {Element} el */
export function isEditor(el) {
  if (!(el instanceof HTMLElement) || !(el.hasAttribute('contenteditable') || el.localName === 'body')) return false;
  return el.isContentEditable && (el.localName === 'body' || !el.parentElement?.isContentEditable);
}

/** Returns '' for an element whose role says nothing. @param {Element} el */
export function roleOf(el) {
  const implicit = implicitRole(el);
  if (implicit === 'iframe') return implicit;
  for (const role of el.getAttribute('role')?.toLowerCase().split(/\s+/) ?? []) {
    if (role === 'image') return 'img';
    if (controlRoles.has(role) || namedRoles.has(role)) return role;
    if (structureRoles.has(role) && role !== 'iframe') return role;
    if (silentRoles.has(role)) return controlRoles.has(implicit) ? implicit : '';
  }
  return implicit;
}

/** @param {Element} el */
function implicitRole(el) {
  const tag = el.localName;
  if (el instanceof HTMLInputElement) {
    const role = inputRoles.get(el.type) ?? 'textbox';
    return el.list && role !== 'slider' ? 'combobox' : role;
  }
  if (el instanceof HTMLSelectElement) return el.multiple || el.size > 1 ? 'listbox' : 'combobox';
  if (tag === 'a' || tag === 'area') return el.hasAttribute('href') || el.hasAttribute('xlink:href') ? 'link' : '';
  if (tag === 'header' || tag === 'footer') {
    if (el.closest('article, aside, main, nav, section')) return '';
    return tag === 'header' ? 'banner' : 'contentinfo';
  }
  if (tag === 'object' || tag === 'embed') return el instanceof HTMLObjectElement && el.contentWindow ? 'iframe' : '';
  return isEditor(el) ? 'textbox' : (tagRoles.get(tag) ?? '');
}

/** @param {Element} el */
export const isControl = (el) => controlRoles.has(roleOf(el));
