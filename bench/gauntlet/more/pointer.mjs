// Targets that move, change or have unusual shapes.

const clicked = (name, event, role) => async t => {
  await t.open();
  await t.clickOrRetry(name, role);
  await t.expect(event);
};

export default [
  {
    id: 'replaced-on-hover',
    fault: 'A button is drawn anew whenever the pointer enters or leaves its card, so the click is lost.',
    pages: {
      '/': `<div id="card" style="padding:30px;width:200px"></div><script>
        ($('card').onmouseenter = $('card').onmouseleave = () => {
          $('card').innerHTML = '<button>Add to basket</button>';
          $('card').firstChild.onclick = e => report('added', e);
        })();
      </script>`,
    },
    run: clicked('Add to basket', 'added'),
  },
  {
    id: 'shifted-by-blur',
    fault: 'The press blurs a field, whose message pushes the button away before the release; the lost click passes for done.',
    pages: {
      '/': `<input aria-label="Email" onblur="$('note').hidden = false"><p id="note" hidden style="height:60px">Looks good</p>
        <div><button onclick="report('joined', event)">Join</button></div>`,
    },
    async run(t) {
      await t.open();
      await t.type('Email', 'robin@example.com');
      await t.clickOrRetry('Join');
      await t.expect('joined');
    },
  },
  {
    id: 'script-driven-slide',
    fault: 'A panel that a script slides in is clicked where a neighbour is passing.',
    pages: {
      '/': `<button onclick="slide()">Open menu</button><div id="gap" style="height:500px"></div><div id="menu" hidden>
        ${['Rename', 'Archive', 'Erase'].map(name => `<button style="display:block" onclick="report('${name}', event)">${name}</button>`).join('')}</div>
        <script>function slide(start = performance.now()) {
          const left = Math.max(0, 1 - (performance.now() - start) / 1200);
          $('menu').hidden = false;
          $('gap').style.height = 500 * left + 'px';
          if (left) requestAnimationFrame(() => slide(start));
        }</script>`,
    },
    async run(t) {
      await t.open();
      await t.click('Open menu');
      await t.clickOrRetry('Archive');
      await t.expect('Archive');
    },
  },
  {
    id: 'nested-panes-rtl',
    fault: 'A cell far inside nested right-to-left panes is scrolled under their pinned column.',
    pages: {
      '/': `<div dir="rtl" style="height:400px;overflow:auto;scroll-behavior:smooth"><div style="height:1200px"></div>
        <div style="width:700px;overflow:auto;display:flex;scroll-behavior:smooth">
          <div style="position:sticky;right:0;flex:0 0 420px;background:#ddd" onclick="report('pinned column')">Name</div>
          <div style="flex:0 0 1500px"></div><button onclick="report('edited', event)">Edit</button><div style="flex:0 0 1500px"></div>
        </div><div style="height:1200px"></div></div>`,
    },
    run: clicked('Edit', 'edited'),
  },
  {
    id: 'image-map',
    fault: 'The areas of an image map have no boxes of their own, so they are not listed or not hit.',
    pages: {
      '/': `<img usemap="#plan" alt="Floor plan" width="400" height="200" style="margin-top:1200px"
        src="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' width='400' height='200'/%3E">
        <map name="plan"><area alt="Hall" coords="0,0,300,200" href="#hall" onclick="report('hall', event)">
        <area alt="Kitchen" shape="circle" coords="350,50,30" href="#kitchen" onclick="report('kitchen', event)"></map>`,
    },
    run: clicked('Kitchen', 'kitchen'),
  },
  {
    id: 'svg-ring-link',
    fault: 'A link that is a thin ring in a chart is clicked in its hole, or is called covered.',
    pages: {
      '/': `<svg width="400" height="400"><circle cx="200" cy="200" r="190" fill="#eee" onclick="report('background')"/>
        <a href="#rent" aria-label="Rent" onclick="report('rent', event)">
        <circle cx="200" cy="200" r="150" fill="none" stroke="teal" stroke-width="14"/></a></svg>`,
    },
    run: clicked('Rent', 'rent'),
  },
  {
    id: 'stretched-link',
    fault: 'A link that is empty but for a pseudo-element over its card is taken for hidden.',
    pages: {
      '/': `<style>a::after { content: ''; position: absolute; inset: 0 }</style>
        <div style="position:relative;width:300px;height:150px"><h2>Garden chairs</h2>
        <a href="#chairs" aria-label="See the chairs" onclick="report('opened', event)"></a></div>`,
    },
    run: clicked('See the chairs', 'opened'),
  },
  {
    id: 'popover-in-shadow-modal',
    fault: 'A modal dialog in a shadow root is not known for one, and a popover over it is taken for background.',
    pages: {
      '/': `<main inert><div id="host"></div></main><script>
        const root = $('host').attachShadow({ mode: 'open' });
        root.innerHTML = '<dialog><button popovertarget="menu">Share</button><div id="menu" popover><button>Copy link</button></div></dialog>';
        root.getElementById('menu').onclick = e => report('copied', e);
        root.firstChild.showModal();
      </script>`,
    },
    async run(t) {
      await t.open();
      await t.click('Share');
      await t.click('Copy link');
      await t.expect('copied');
    },
  },
  {
    id: 'scroll-after-sidebar-click',
    fault: 'After a click in a sidebar that scrolls a little, scrolling never reaches the feed beside it.',
    pages: {
      '/': `<div style="position:fixed;inset:0;display:flex">
        <nav style="width:200px;overflow:auto"><button>Inbox</button><div style="height:800px"></div></nav>
        <main style="flex:1;overflow:auto" onscroll="$('more').hidden = scrollTop < 500"><div style="height:1500px">Messages</div>
        <button id="more" hidden onclick="report('older', event)">Older messages</button></main></div>`,
    },
    async run(t) {
      await t.open();
      await t.click('Inbox');
      t.ok('click', await t.raw.click(await t.seek('Older messages')));
      await t.expect('older');
    },
  },
];
