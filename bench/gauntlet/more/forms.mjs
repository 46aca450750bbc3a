// Fields that rewrite, move or refuse what is put into them.

const save = `<button onclick="report('saved ' + $('field').value)">Save</button>`;

const typed = (name, text, saved) => async t => {
  await t.open();
  await t.type(name, text);
  await t.click('Save');
  await t.expect(`saved ${saved}`);
};

export default [
  {
    id: 'mask-drops-trunk-prefix',
    fault: 'A phone field writes the number in its international form, and the tool calls that a refusal.',
    pages: {
      '/': `<input id="field" type="tel" aria-label="Phone" oninput="value = value.replace(/^0/, '+44 ')">${save}`,
    },
    run: typed('Phone', '07700900123', '+44 7700900123'),
  },
  {
    id: 'mask-changes-amount',
    fault: 'A field for whole numbers drops the decimal point, and a hundred times the amount passes without a word.',
    pages: {
      '/': `<input id="field" aria-label="Amount" oninput="value = Number(value.replace(/\\D/g, '')).toLocaleString('en')">`,
    },
    async run(t) {
      await t.open();
      const answer = await t.raw.type(await t.ref('Amount'), '12.50');
      t.assert(answer.isError || answer.text.includes('1,250'), 'the answer does not say what the field holds');
    },
  },
  {
    id: 'mask-reformats-on-focus',
    fault: 'A currency field swaps in its bare number just after it gets the focus, and the new text is added to the old.',
    pages: {
      '/': `<input id="field" aria-label="Price" value="$1,200.00"
        onfocus="setTimeout(() => value = value.replace(/[$,]|\\.00/g, ''))"
        onblur="value = '$' + Number(value).toLocaleString('en', { minimumFractionDigits: 2 })">${save}`,
    },
    run: typed('Price', '35', '$35.00'),
  },
  {
    id: 'mask-date-template',
    fault: 'A date mask that overwrites a template from the caret gets its digits in the wrong places.',
    pages: {
      '/': `<input id="field" aria-label="Born" value="01/01/1970">${save}<script>
        const field = $('field');
        field.onbeforeinput = e => {
          e.preventDefault();
          let at = field.selectionStart;
          const chars = [...field.value].map((c, i) => i >= at && i < field.selectionEnd && c !== '/' ? '_' : c);
          if (/^\\d$/.test(e.data ?? '') && at < 10) chars[at += chars[at] === '/'] = e.data, at++;
          field.value = chars.join('');
          field.setSelectionRange(at, at);
        };
      </script>`,
    },
    run: typed('Born', '24/03/1988', '24/03/1988'),
  },
  {
    id: 'otp-without-maxlength',
    fault: 'Code boxes that trim themselves by script, and move the focus a moment later, lose digits without a word.',
    pages: {
      '/': `<div id="boxes">${[1, 2, 3, 4].map(n => `<input aria-label="Digit ${n}" style="width:90px">`).join('')}</div>
        <button onclick="report('code ' + [...$('boxes').children].map(box => box.value).join(''))">Verify</button><script>
          $('boxes').oninput = ({ target }) => {
            target.value = target.value.slice(-1);
            if (target.value) setTimeout(() => target.nextElementSibling?.focus());
          };
        </script>`,
    },
    async run(t) {
      await t.open();
      if ((await t.raw.type(await t.ref('Digit 1'), '8046')).isError) {
        for (const [i, digit] of [...'8046'].entries()) await t.type(`Digit ${i + 1}`, digit);
      }
      await t.click('Verify');
      await t.expect('code 8046');
    },
  },
  {
    id: 'field-replaced-while-typing',
    fault: 'A page draws its field anew on every input, and the rest of the text is lost without a word.',
    pages: {
      '/': `<div id="box"></div>${save}<script>
        const draw = text => $('box').innerHTML = '<input id="field" aria-label="Nickname" value="' + text + '">';
        $('box').oninput = e => {
          const text = e.target.value;
          draw(text);
          $('field').focus();
          $('field').setSelectionRange(text.length, text.length);
        };
        draw('old');
      </script>`,
    },
    run: typed('Nickname', 'Robin', 'Robin'),
  },
  {
    id: 'field-readonly-until-focus',
    fault: 'A field that is read-only until it is focused, to keep autofill away, is refused.',
    pages: { '/': `<input id="field" aria-label="User name" readonly onfocus="readOnly = false">${save}` },
    async run(t) {
      await t.open();
      if ((await t.raw.type(await t.ref('User name'), 'robin')).isError) {
        await t.click('User name');
        await t.type('User name', 'robin');
      }
      await t.click('Save');
      await t.expect('saved robin');
    },
  },
  {
    id: 'field-loses-focus-to-trap',
    fault: 'A focus trap takes the focus back, and the text replaces what another field holds.',
    pages: {
      '/': `<input aria-label="Search"><div id="chat" role="dialog" aria-label="Chat">
        <input id="message" aria-label="Message" value="My draft" oninput="report('draft changed')"></div>
        <script>addEventListener('focusin', e => $('chat').contains(e.target) || $('message').focus())</script>`,
    },
    async run(t) {
      await t.open();
      await t.refused('typed into another field', await t.raw.type(await t.ref('Search'), 'lamps'));
    },
  },
  {
    id: 'disabled-by-ancestor',
    fault: 'What a fieldset or an option group disables is used all the same, or the legend is refused with it.',
    pages: {
      '/': `<fieldset id="set" disabled><legend><label><input type="checkbox" onclick="$('set').disabled = false">Ship elsewhere</label></legend>
        <input aria-label="Street" onchange="report('street ' + value)"></fieldset>
        <select aria-label="Carrier" onchange="report('carrier ' + value)"><option>Post
          <optgroup label="Suspended" disabled><option>Drone</optgroup><optgroup label="Fast"><option>Courier</optgroup></select>`,
    },
    async run(t) {
      await t.open();
      await t.refused('chose a disabled option', await t.raw.select(await t.ref('Carrier'), 'Drone'));
      await t.click('Ship elsewhere', 'checkbox');
      await t.type('Street', 'Mill Lane');
      await t.select('Carrier', 'Courier');
      await t.expect('street Mill Lane', 'carrier Courier');
    },
  },
  {
    id: 'checkbox-label-with-link',
    fault: 'A hidden box is ticked through the middle of its label, where a link is.',
    pages: {
      '/': `<input id="box" type="checkbox" style="position:absolute;left:-9999px" onchange="report('agreed ' + checked, event)">
        <label for="box">I accept <a href="#terms" onclick="report('terms opened')">the terms and conditions of sale and delivery</a></label>`,
    },
    async run(t) {
      await t.open();
      await t.click('I accept the terms and conditions of sale and delivery', 'checkbox');
      await t.expect('agreed true');
    },
  },
  {
    id: 'fields-named-like-members',
    fault: 'Fields named like members of the DOM hide those members of their form, and the tool breaks on it.',
    pages: {
      '/': `<form onsubmit="event.preventDefault(); report('saved ' + $('field').value)">
        ${['id', 'name', 'action', 'submit', 'style', 'title', 'role', 'hidden', 'children', 'attributes', 'matches', 'closest', 'contains',
    'parentElement', 'localName', 'tagName', 'textContent', 'scrollTop'].map(name => `<input type="hidden" name="${name}">`).join('')}
        <p style="margin-top:1500px"><label>Guests <input id="field"></label> <button>Save</button></form>`,
    },
    run: typed('Guests', '4', '4'),
  },
];
