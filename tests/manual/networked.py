"""Programs for the playground that ask a server for something."""

DOWNLOADS = """
import js
print(js.self.origin)
for address in ADDRESSES:
    request = js.XMLHttpRequest.new()
    try:
        request.open("GET", address, False)
        request.send()
    except Exception:
        print("refused")
"""
OWN_PAGE = """
from chainrule import viz
class Own(viz.Stepper):
    html = '''<p id="words">mine</p><script>words.textContent = "ran"</script>
    <img src="ADDRESS"><link rel="preconnect" href="ADDRESS"><iframe src="ADDRESS"></iframe>'''
object.__new__(Own)
"""
